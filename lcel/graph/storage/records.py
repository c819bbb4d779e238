"""A namespace's records, as they are read.

A saver only refuses a position that is taken, and a deletion frees them all. So each record names
the *life* of its thread, which is drawn when the thread is first written. If a deletion overtakes
a write, that one record is void, which shows in that it is neither the first nor after another of
its life. The first is at position 0, or has been marked by pruning.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Final, NamedTuple

from lcel.graph.storage.encoding import Json, StorageError
from lcel.graph.storage.savers import Saver

FORMAT_1_LIFE: Final = ""
"""The life of every thread that was begun in format 1, whose records name none."""

_HEAD: Final = re.compile(r'\{"position":(\d+),"life":"(\w*)"(,"first":true)?')
_COMPACT: Final = json.JSONEncoder(separators=(",", ":"))

_RECENT: Final = 16
"""How many records are kept parsed. To keep all would take the memory of a whole history."""


class _Head(NamedTuple):
    position: int
    life: str
    is_first: bool


class Records:
    """A namespace's records of one `life`, by default the present. Each is fetched when read."""

    def __init__(self, saver: Saver, thread: str, namespace: str, life: str | None = None) -> None:
        self.thread: str = thread
        self.namespace: str = namespace
        self._unread = iter(saver.records(thread, namespace))
        self._texts: dict[int, str] = {}
        self._lives: dict[int, str] = {}
        self._recent: dict[int, Json] = {}
        self._first = 0
        self.life: str | None = self._present_life() if life is None else life
        """`None` if the thread is empty."""
        self.end: int = self._after_the_newest()
        """The position of the next record."""

    def _fetch(self) -> int | None:
        """Take in one more record, and give its position."""
        text = next(self._unread, None)
        if text is None:
            return None
        position, life, is_first = _head(text)
        if is_first:
            self._first = position
        self._texts[position] = text
        self._lives[position] = life
        return position

    def _present_life(self) -> str | None:
        """The life of the newest record which is not void. Mostly the newest two tell."""
        seen = set()
        while (position := self._fetch()) is not None:
            life = self._lives[position]
            if position == self._first or life in seen:
                return life
            seen.add(life)
        return None

    def _after_the_newest(self) -> int:
        for position, life in self._lives.items():  # Those that are fetched, newest first.
            if life == self.life:
                return position + 1
        while (fetched := self._fetch()) is not None:
            if self._lives[fetched] == self.life:
                return fetched + 1
        return 0

    def is_void(self, position: int) -> bool:
        return self._lives.get(position, self.life) != self.life

    def text(self, position: int) -> str:
        while position not in self._texts:
            if self._fetch() is None:
                raise StorageError(f"Record {position} of the thread {self.thread!r} is missing.")
        if self.is_void(position):
            return "{}"  # It reads as a record that adds nothing.
        return self._texts[position]

    def __getitem__(self, position: int) -> Json:
        """A record to read. Opening a thread asks for each of its last few several times."""
        if position not in self._recent:
            if len(self._recent) >= _RECENT:
                self._recent.clear()
            self._recent[position] = _parsed(self.text(position))
        return self._recent[position]

    def take(self, position: int) -> Json:
        """A record that the caller may change."""
        return self._recent.pop(position, None) or _parsed(self.text(position))

    def checkpoints(self, before: int) -> Iterator[int]:
        """The positions of the checkpoints, newest first."""
        for position in reversed(range(before)):
            if position < self._first:  # It is known only once the reading has come that far.
                return
            if "tasks" in self[position]:
                yield position

    def last_written(self) -> str | None:
        """The time of the newest record that has one. In format 1, only checkpoints do."""
        times = (self[position].get("time") for position in reversed(range(self.end)))
        return next(filter(None, times), None)


def body_of(record: dict[str, Json]) -> str:
    """The text of a record that has no place yet. It is ASCII, with no control characters."""
    return _COMPACT.encode(record)


def as_text(position: int, life: str, body: str) -> str:
    """What a saver is given. The place comes first, where it can be read without parsing."""
    return f"{beginning(position, life)},{body[1:]}"


def beginning(position: int, life: str) -> str:
    """How every such record begins."""
    return f'{{"position":{position},"life":"{life}"'


def _head(text: str) -> _Head:
    """If it stands in front, the rest need not be parsed."""
    if head := _HEAD.match(text):
        return _Head(int(head[1]), head[2], bool(head[3]))
    record = _parsed(text)
    return _Head(record["position"], record.get("life", FORMAT_1_LIFE), "first" in record)


def _parsed(text: str) -> Json:
    try:
        return json.loads(text)
    except ValueError as error:
        raise StorageError(f"A record is missing or damaged: {text[:80]!r}") from error
