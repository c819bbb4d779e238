"""Making lcel's messages, models and tools work with LangChain's stores, handlers and agents."""

from __future__ import annotations

import sys
from typing import Any, Literal, get_args

from langchain_core import messages as theirs
from langchain_core import outputs
from langchain_core.callbacks import BaseCallbackHandler

from lcel import llm
from lcel.base.callbacks import Handler
from lcel.base.config import boundary
from lcel.llm import foreign
from lcel.llm.messages import BaseMessage, is_our


def connect() -> None:
    foreign.library, boundary.export_value = _LangChain(), _their_message
    # A program that has moved its imports still asks if their model's reply is an `AIMessage`.
    for kind in vars(llm).values():
        if isinstance(kind, type) and issubclass(kind, BaseMessage):
            kind.register(getattr(theirs, kind.__name__))


def _loaded(module: str, name: str) -> Any:
    """One of their classes. If the program has not imported it, nothing is of that class."""
    return getattr(sys.modules.get(f"langchain_core.{module}"), name, ())


def _their_message(message: Any) -> Any:
    """Their classes have the names and the fields of ours."""
    if not is_our(message, BaseMessage):
        return message
    names = (kind.__name__ for kind in type(message).__mro__ if kind.__module__.startswith("lcel."))
    return getattr(theirs, next(names))(**message._arguments())


class _LangChain(foreign.Foreign):
    def for_store(self, store: object, messages: list[BaseMessage]) -> list[BaseMessage]:
        if isinstance(store, _loaded("chat_history", "BaseChatMessageHistory")):
            return [*map(_their_message, messages)]
        return messages

    def for_model_run(self, handler: Handler) -> Handler:
        return _Translating(handler) if isinstance(handler, BaseCallbackHandler) else handler

    def injection(self, annotation: object) -> Literal["by the caller", "call id"] | None:
        marks = [each if isinstance(each, type) else type(each) for each in get_args(annotation)]
        if any(issubclass(each, _loaded("tools.base", "InjectedToolCallId")) for each in marks):
            return "call id"
        if any(issubclass(each, _loaded("tools.base", "InjectedToolArg")) for each in marks):
            return "by the caller"
        return None

    def tool_class(self) -> type | None:
        return _loaded("tools.base", "BaseTool") or None


class _Translating:
    """One of their handlers, which is told of our model's run in their classes."""

    def __init__(self, handler: BaseCallbackHandler) -> None:
        self._handler, self.raise_error = handler, handler.raise_error

    def __getattr__(self, name: str) -> Any:
        return getattr(self._handler, name)

    def on_chat_model_start(self, serialized: Any, chats: Any, **about: Any) -> object:
        chats = [[*map(_their_message, chat)] for chat in chats]
        return self._handler.on_chat_model_start(serialized, chats, **about)

    def on_llm_new_token(self, token: str, *, chunk: Any, **about: Any) -> object:
        piece = outputs.ChatGenerationChunk(message=_their_message(chunk.message))
        return self._handler.on_llm_new_token(token, chunk=piece, **about)

    def on_llm_end(self, response: Any, **about: Any) -> object:
        reply = outputs.ChatGeneration(message=_their_message(response.generations[0][0].message))
        return self._handler.on_llm_end(outputs.LLMResult(generations=[[reply]]), **about)
