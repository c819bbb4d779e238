"""Where LangChain's tools, stores and handlers need more than lcel's own do."""

from __future__ import annotations

from importlib import import_module
from typing import Any

from lcel.base.callbacks import Handler
from lcel.base.interop import export_value, their
from lcel.llm.messages import BaseMessage


def for_store(store: object, messages: list[BaseMessage]) -> list[BaseMessage]:
    """`messages`, as the history `store` wants them."""
    is_theirs = isinstance(store, their("chat_history", "BaseChatMessageHistory"))
    return [*map(export_value, messages)] if is_theirs else messages


def for_model_run(handler: Handler) -> Handler:
    """What to tell of a model's run, so that `handler` understands it."""
    is_theirs = isinstance(handler, their("callbacks.base", "BaseCallbackHandler"))
    return _Translating(handler) if is_theirs else handler


def ambient_handlers() -> list[Handler]:
    """The handlers that LangChain's context managers, as `get_usage_metadata_callback`, set."""
    hooks = their("tracers.context", "_configure_hooks")
    handlers = (variable.get() for variable, is_inherited, *_ in hooks if is_inherited)
    return [handler for handler in handlers if handler is not None]


class _Translating:
    """One of their handlers, which is told of our model's run in their classes."""

    def __init__(self, handler: Any) -> None:
        self._handler = handler
        self.raise_error = handler.raise_error
        self._outputs: Any = import_module("langchain_core.outputs")

    def __getattr__(self, name: str) -> Any:
        return getattr(self._handler, name)

    def on_chat_model_start(self, serialized: Any, chats: Any, **about: Any) -> object:
        chats = [[*map(export_value, chat)] for chat in chats]
        return self._handler.on_chat_model_start(serialized, chats, **about)

    def on_llm_new_token(self, token: str, *, chunk: Any, **about: Any) -> object:
        piece = self._outputs.ChatGenerationChunk(message=export_value(chunk.message))
        return self._handler.on_llm_new_token(token, chunk=piece, **about)

    def on_llm_end(self, response: Any, **about: Any) -> object:
        reply = self._outputs.ChatGeneration(
            message=export_value(response.generations[0][0].message)
        )
        return self._handler.on_llm_end(self._outputs.LLMResult(generations=[[reply]]), **about)
