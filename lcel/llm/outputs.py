"""A model's reply, in the wrapping that handlers and `parse_result` expect."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

from lcel.llm.messages import AIMessage


class Generation(NamedTuple):
    """One reply: its text, and its message if it came from a chat model."""

    text: str
    message: Any = None


class ChatGeneration(Generation):
    """What handlers get of a chat model: its reply, or as `chunk=` with a token, a piece of it."""

    __slots__ = ()

    if TYPE_CHECKING:
        message: AIMessage


class LLMResult(NamedTuple):
    """What `on_llm_end` gets. The reply is `generations[0][0].message`."""

    generations: list[list[ChatGeneration]]
    llm_output: dict[str, Any] | None = None
