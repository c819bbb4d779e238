"""What a prompt gives: a value that reads as text or as messages.

One is a `str` and the other a `list`, so that any library's model takes them as they are.
"""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable
from typing import TYPE_CHECKING, Self

from lcel.base.frozen import ReadOnlyList
from lcel.llm.conversions import get_buffer_string
from lcel.llm.messages import BaseMessage, HumanMessage, immutable


class PromptValue:
    """A filled-in prompt."""

    __slots__ = ()

    @abstractmethod
    def to_string(self) -> str:
        """The prompt for a model that takes text."""

    @abstractmethod
    def to_messages(self) -> list[BaseMessage]:
        """The prompt for a chat model."""


class StringPromptValue(PromptValue, str):
    """What a `PromptTemplate` gives. It is its own text."""

    __slots__ = ()

    def __new__(cls, text: str) -> Self:
        return super().__new__(cls, text)

    @property
    def text(self) -> str:
        return str(self)

    def to_string(self) -> str:
        return str(self)

    def to_messages(self) -> list[BaseMessage]:
        return [HumanMessage(self)]


class ChatPromptValue(PromptValue, list[BaseMessage]):
    """What a `ChatPromptTemplate` gives. It is an immutable sequence of its messages."""

    __slots__ = ()

    def __init__(self, messages: Iterable[BaseMessage]) -> None:
        list.__init__(self, messages)

    @property
    def messages(self) -> list[BaseMessage]:
        return ReadOnlyList(self)

    def to_string(self) -> str:
        return get_buffer_string(self)

    def to_messages(self) -> list[BaseMessage]:
        return list(self)

    if not TYPE_CHECKING:  # They keep the signatures of the base class.
        __setitem__ = __delitem__ = __iadd__ = __imul__ = append = extend = immutable
        insert = remove = pop = clear = sort = reverse = immutable

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (list(self),)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(messages={list(self)})"
