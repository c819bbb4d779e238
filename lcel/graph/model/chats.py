"""`add_messages` for a run, which need not go through the whole chat again for each message."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from lcel.graph.model.copies import is_same
from lcel.graph.model.messages import add_messages, identified
from lcel.llm.messages import BaseMessage


class Chat:
    """Messages that have distinct ids, and where each id is. No node ever sees this list."""

    def __init__(self, messages: list[BaseMessage], places: dict[Any, list[int]]) -> None:
        self._messages = messages
        self._places = places
        """Where each id may be. The chats that follow from this one share it, and only add."""

    @classmethod
    def of(cls, given: Any, earlier: Chat | None = None) -> Chat:
        """A new one. `earlier` helps, unless `given` has changed since, as it can in place."""
        if earlier is not None and is_same(earlier._messages, given):
            return cls(given[:], earlier._places)
        messages: list[BaseMessage] = add_messages(given, [])
        return cls(messages, {message.id: [n] for n, message in enumerate(messages)})

    def add(self, written: Any) -> None:
        new = identified(written)
        if any(message.type == "remove" for message in new):
            rest = Chat.of(add_messages(self._messages, new))
            self._messages = rest._messages
            self._places = rest._places
            return
        for message in new:
            self._put(message)

    def _put(self, message: BaseMessage) -> None:
        messages = self._messages
        places = self._places.setdefault(message.id, [])
        for place in places:  # A fork of this chat may have put the id elsewhere.
            if place < len(messages) and messages[place].id == message.id:
                messages[place] = message
                return
        places.append(len(messages))
        messages.append(message)

    def as_list(self) -> list[BaseMessage]:
        return self._messages[:]


class WithChats(dict[str, Any]):
    """A state's values, with the `Chat` that each of its chats came from."""

    __slots__ = ("chats",)
    chats: Mapping[str, Chat]


def chats_of(values: Mapping[str, Any]) -> Mapping[str, Chat]:
    return values.chats if type(values) is WithChats else {}


def with_chats(values: dict[str, Any], chats: Mapping[str, Chat]) -> WithChats:
    both = WithChats(values)
    both.chats = chats
    return both
