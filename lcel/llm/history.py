"""Where the messages of a chat are kept between its turns."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol

from lcel.concurrency.offload import in_thread
from lcel.llm.conversions import get_buffer_string
from lcel.llm.messages import AIMessage, BaseMessage, HumanMessage


class Store(Protocol):
    """The history of one chat, from lcel or from another library."""

    @property
    def messages(self) -> Sequence[Any]: ...
    def add_messages(self, messages: Any, /) -> None: ...
    async def aget_messages(self) -> Sequence[Any]: ...
    async def aadd_messages(self, messages: Any, /) -> None: ...


class BaseChatMessageHistory(ABC):
    """The history of one chat. Define `messages`, `clear`, and `add_messages` or `add_message`.

    The async methods call those on a thread, unless they are overridden.
    """

    if TYPE_CHECKING:  # Declared so, a subclass may make it an attribute or a read-only property.

        @cached_property
        def messages(self) -> list[BaseMessage]: ...

    @abstractmethod
    def clear(self) -> None:
        """Forget every message."""

    def add_messages(self, messages: Sequence[BaseMessage]) -> None:
        """Store the messages of one turn."""
        # Each of the two methods calls the other, so a subclass must define one.
        if type(self).add_message is BaseChatMessageHistory.add_message:
            raise NotImplementedError(f"{type(self).__name__} must define add_messages.")
        for message in messages:
            self.add_message(message)

    def add_message(self, message: BaseMessage) -> None:
        self.add_messages([message])

    def add_user_message(self, message: HumanMessage | str) -> None:
        self.add_message(HumanMessage(message) if isinstance(message, str) else message)

    def add_ai_message(self, message: AIMessage | str) -> None:
        self.add_message(AIMessage(message) if isinstance(message, str) else message)

    async def aget_messages(self) -> list[BaseMessage]:
        return await in_thread(lambda: self.messages)

    async def aadd_messages(self, messages: Sequence[BaseMessage]) -> None:
        await in_thread(self.add_messages, messages)

    async def aclear(self) -> None:
        await in_thread(self.clear)

    def __str__(self) -> str:
        return get_buffer_string(self.messages)


class InMemoryChatMessageHistory(BaseChatMessageHistory):
    """A history that lasts as long as the process."""

    def __init__(self, messages: Iterable[BaseMessage] = ()) -> None:
        self.messages = list(messages)

    def add_message(self, message: BaseMessage) -> None:
        self.messages.append(message)

    def add_messages(self, messages: Sequence[BaseMessage]) -> None:
        if type(self).add_message is InMemoryChatMessageHistory.add_message:
            self.messages.extend(messages)  # At once, so that concurrent turns do not interleave.
        else:
            super().add_messages(messages)

    def clear(self) -> None:
        self.messages = []

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return object.__hash__(self)
