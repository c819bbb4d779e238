"""The shapes of events. Comparing `event["event"]` tells a type checker what `data` holds."""

from typing import Any, Literal, NotRequired, TypeAlias, TypedDict


class _Event(TypedDict):
    name: str
    run_id: str
    parent_ids: list[str]
    """The run's ancestors, from the root down."""
    tags: list[str]
    metadata: dict[str, Any]


class _Input(TypedDict):
    input: NotRequired[Any]
    """It is missing from a start while it is still streaming, and from the root's end."""


class _Chunk(TypedDict):
    chunk: Any


class _Output(_Input):
    output: Any


class _Error(_Input):
    error: BaseException
    tool_call_id: NotRequired[str | None]


# fmt: off
class StartEvent(_Event):
    event: Literal[
        "on_chain_start", "on_chat_model_start", "on_llm_start", "on_parser_start",
        "on_prompt_start", "on_retriever_start", "on_tool_start",
    ]
    data: _Input


class ChunkEvent(_Event):
    event: Literal["on_chain_stream", "on_chat_model_stream", "on_llm_stream", "on_parser_stream"]
    data: _Chunk


class EndEvent(_Event):
    event: Literal[
        "on_chain_end", "on_chat_model_end", "on_llm_end", "on_parser_end",
        "on_prompt_end", "on_retriever_end", "on_tool_end",
    ]
    data: _Output


class ErrorEvent(_Event):
    event: Literal[
        "on_chain_error", "on_chat_model_error", "on_llm_error", "on_parser_error",
        "on_prompt_error", "on_retriever_error", "on_tool_error",
    ]
    data: _Error
# fmt: on


class CustomEvent(_Event):
    event: Literal["on_custom_event"]
    data: Any


StreamEvent: TypeAlias = StartEvent | ChunkEvent | EndEvent | ErrorEvent | CustomEvent
