"""The names and attributes of a run's span, by OpenTelemetry's conventions for generative AI."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any, Final, TypeAlias

from lcel.observe.run import MODELS, Run

Attributes: TypeAlias = dict[str, Any]

_OPERATIONS: Final = {
    "chat_model": "chat",
    "llm": "text_completion",
    "tool": "execute_tool",
    "retriever": "retrieval",
}
_SETTINGS: Final = (
    *("temperature", "top_p", "top_k"),
    *("seed", "frequency_penalty", "presence_penalty"),
)
_ROLES: Final = {"human": "user", "ai": "assistant", "AIMessageChunk": "assistant"}


def span_name(run: Run) -> str:
    if run.run_type not in _OPERATIONS:
        return run.name
    return f"{_OPERATIONS[run.run_type]} {_model(run) or run.name}"


def at_start(run: Run) -> Attributes:
    attributes: Attributes = {
        "lcel.run.id": str(run.id),
        "lcel.run.type": run.run_type,
        "lcel.run.tags": run.tags or None,
        "gen_ai.operation.name": _OPERATIONS.get(run.run_type),
    }
    if run.run_type in MODELS:
        settings = _settings(run)
        attributes |= {f"gen_ai.request.{name}": settings.get(name) for name in _SETTINGS}
        attributes["gen_ai.request.max_tokens"] = _most_tokens(settings)
        attributes["gen_ai.request.stop_sequences"] = _stops(settings)
        attributes["gen_ai.output.type"] = _output_type(settings)
        attributes["gen_ai.request.model"] = _model(run)
        attributes["gen_ai.provider.name"] = run.metadata.get("ls_provider")
    if run.run_type == "tool":
        attributes["gen_ai.tool.name"] = run.name
        attributes["gen_ai.tool.type"] = "function"
        attributes["gen_ai.tool.description"] = run.extra.get("description")
        attributes["gen_ai.tool.call.id"] = run.extra.get("tool_call_id")
    return _given(attributes)


def at_end(run: Run) -> Attributes:
    if isinstance(run.exception, Exception):
        return {"error.type": type_of(run.exception)}
    if run.exception is not None:  # A pause or a cancellation is no error.
        return {}
    if run.run_type != "chat_model" or not (replies := _replies(run)):
        return {}
    usage = replies[0].usage_metadata or {}
    about = replies[0].response_metadata
    read = usage.get("input_token_details", {})
    written = usage.get("output_token_details", {})
    return _given(
        {
            "gen_ai.response.id": about.get("id"),
            "gen_ai.response.model": about.get("model_name"),
            "gen_ai.response.finish_reasons": [*filter(None, map(_reason, replies))] or None,
            "gen_ai.usage.input_tokens": usage.get("input_tokens"),
            "gen_ai.usage.output_tokens": usage.get("output_tokens"),
            "gen_ai.usage.cache_read.input_tokens": read.get("cache_read"),
            "gen_ai.usage.cache_creation.input_tokens": read.get("cache_creation"),
            "gen_ai.usage.reasoning.output_tokens": written.get("reasoning"),
        }
    )


def type_of(error: BaseException) -> str:
    return f"{type(error).__module__}.{type(error).__qualname__}".removeprefix("builtins.")


def content(run: Run) -> Attributes:
    """The input, and the output if there is one, as JSON."""
    names = ("lcel.run.input", "lcel.run.output")
    given = [run.input, run.output]
    if run.run_type == "tool":
        names = "gen_ai.tool.call.arguments", "gen_ai.tool.call.result"
        given[1] = getattr(run.output, "content", run.output)
    if run.run_type == "chat_model":
        names = "gen_ai.input.messages", "gen_ai.output.messages"
        asked = [_message(each) for prompt in run.input["messages"] for each in prompt]
        said = [_message(each) | {"finish_reason": _reason(each) or ""} for each in _replies(run)]
        given = [asked, said]
    if run.exception is not None:
        given.pop()
    return dict(zip(names, map(_json, given)))


def _settings(run: Run) -> Mapping[str, Any]:
    return run.extra.get("invocation_params") or {}


def _most_tokens(settings: Mapping[str, Any]) -> object:
    return settings.get("max_completion_tokens") or settings.get("max_tokens")


def _stops(settings: Mapping[str, Any]) -> object:
    stop = settings.get("stop")
    return [stop] if isinstance(stop, str) else stop


def _output_type(settings: Mapping[str, Any]) -> str | None:
    match settings.get("response_format"):
        case None:
            return None
        case {"type": "text"}:
            return "text"
    return "json"


def _model(run: Run) -> str | None:
    if run.run_type not in MODELS:
        return None
    settings = _settings(run)
    return run.metadata.get("ls_model_name") or settings.get("model") or settings.get("model_name")


def _replies(run: Run) -> list[Any]:
    generations = [] if run.output is None else run.output.generations
    return [each.message for some in generations for each in some if each.message is not None]


def _reason(reply: Any) -> str | None:
    reason: str | None = reply.response_metadata.get("finish_reason")
    return reason


def _message(message: Any) -> dict[str, Any]:
    if message.type == "tool":
        reply = {"type": "tool_call_response", "id": message.tool_call_id}
        return {"role": "tool", "parts": [reply | {"response": message.content}]}
    blocks = message.content if isinstance(message.content, list) else [message.content]
    calls = [
        {"type": "tool_call", "id": call["id"], "name": call["name"], "arguments": call["args"]}
        for call in getattr(message, "tool_calls", ())
    ]
    parts = [*map(_part, filter(None, blocks)), *calls]
    return {"role": _ROLES.get(message.type, message.type), "parts": parts}


def _part(block: str | Mapping[str, Any]) -> Mapping[str, Any]:
    if isinstance(block, str):
        return {"type": "text", "content": block}
    return _part(block["text"]) if block.get("type") == "text" else block


def _json(value: object) -> str:
    try:
        return json.dumps(value, ensure_ascii=False, default=repr)
    except (TypeError, ValueError):  # A key that is no string, or a value inside itself.
        return json.dumps(repr(value), ensure_ascii=False)


def _given(attributes: Attributes) -> Attributes:
    """OpenTelemetry has no `None` among its attributes' types."""
    return {name: value for name, value in attributes.items() if value is not None}
