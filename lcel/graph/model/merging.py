"""Merging the writes of one superstep into the state."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping
from copy import copy
from typing import Any, Final

from lcel.concurrency.locations import locate
from lcel.graph.model.chats import Chat, chats_of, with_chats
from lcel.graph.model.commands import InvalidUpdateError, Overwrite
from lcel.graph.model.copies import own_copy
from lcel.graph.model.messages import add_messages
from lcel.graph.model.schemas import Key, Values

_PURE: Final = (operator.add, operator.or_, add_messages)
"""The reducers that are known to leave the old value as it is."""


class Merge:
    """It takes the writes in order. `before` stays as it is, since tasks may still be reading."""

    def __init__(self, keys: Mapping[str, Key], before: Values) -> None:
        self._keys = keys
        self._before = before
        self._values = {**before}
        self._writers: dict[str, str] = {}
        """Who has last written each key. Such a key's value is this merge's own."""
        self._overwritten: set[str] = set()
        self._chats: dict[str, Chat] = {}

    def write(self, writer: str, name: str, value: Any) -> None:
        reducer = self._keys[name].reducer
        if type(value) is Overwrite:
            self._overwrite(writer, name, value.value)
        elif reducer is None:
            self._replace(writer, name, value)
        elif name not in self._overwritten:  # An overwrite wins, whichever task comes first.
            self._reduce(writer, name, value, reducer)
        self._writers[name] = writer

    def result(self) -> Values:
        for name, chat in self._chats.items():
            self._values[name] = chat.as_list()
        chats = {**chats_of(self._before), **self._chats}
        return with_chats(self._values, chats) if chats else self._values

    def _overwrite(self, writer: str, name: str, value: object) -> None:
        if name in self._overwritten:
            raise InvalidUpdateError(f"{name!r} gets two Overwrites in one superstep.")
        self._overwritten.add(name)
        if self._keys[name].reducer is None:
            self._replace(writer, name, value)
        else:
            self._values[name] = copy(value)
            self._chats.pop(name, None)

    def _replace(self, writer: str, name: str, value: object) -> None:
        if name in self._writers:
            raise InvalidUpdateError(
                f"{name!r} is written by both {self._writers[name]!r} and {writer!r} in one "
                "superstep. To keep both, give it a reducer: Annotated[list, operator.add]."
            )
        self._values[name] = value

    def _reduce(self, writer: str, name: str, new: Any, reducer: Callable[[Any, Any], Any]) -> None:
        if name not in self._values:
            self._values[name] = _as_first(new, reducer)
            return
        try:
            if reducer is add_messages:
                self._chat(name).add(new)
            else:
                old = self._values[name]
                is_ours = name in self._writers
                self._values[name] = _reduced(reducer, old, new, is_ours)
        except Exception as error:
            locate(error, f"the reducer of {name!r}, on what {writer!r} wrote")
            raise

    def _chat(self, name: str) -> Chat:
        if name not in self._chats:
            self._chats[name] = Chat.of(self._values[name], chats_of(self._before).get(name))
        return self._chats[name]


def _as_first(value: Any, reducer: Callable[[Any, Any], Any]) -> Any:
    """A key's first value is the old value of the next write, which may change it in place."""
    if reducer not in _PURE:
        return own_copy(value)
    if reducer is operator.add and type(value) is list:
        return value[:]
    return value


def _reduced(reducer: Callable[[Any, Any], Any], old: Any, new: Any, is_ours: bool) -> Any:
    """`old` `is_ours` if an earlier write of this superstep has made it."""
    if is_ours and reducer is operator.add and type(old) is type(new) is list:
        old += new  # A copy for each of many `Send`s would take quadratic time.
        return old
    if not is_ours and reducer not in _PURE:
        old = own_copy(old)  # The reducer may change it in place.
    return reducer(old, new)
