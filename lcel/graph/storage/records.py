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

FORMER_LIFE: Final = ""
"""The life of every thread that was begun in format 1, whose records name none."""

_HEAD: Final = re.compile(r'\{"position":(\d+),"life":"(\w*)"(,"first":true)?')
_COMPACT: Final = json.JSONEncoder(separators=(",", ":"))


class _Head(NamedTuple):
    position: int
    life: str
    is_first: bool


class Records:
    """Those of one life, which are fetched as they are read. Without `life`, of the present one."""

    def __init__(self, saver: Saver, thread: str, namespace: str, life: str | None = None) -> None:
        self.thread: str = thread
        self.namespace: str = namespace
        self._unread = iter(saver.records(thread, namespace))
        self._texts: dict[int, str] = {}
        self._lives: dict[int, str] = {}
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
        self._texts[position], self._lives[position] = text, life
        return position

    def _present_life(self) -> str | None:
        seen = set()
        while (position := self._fetch()) is not None:
            life = self._lives[position]
            if position == self._first or life in seen:
                return life
            seen.add(life)
        return None

    def _after_the_newest(self) -> int:
        for position, life in self._lives.items():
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
        return "{}" if self.is_void(position) else self._texts[position]

    def __getitem__(self, position: int) -> Json:
        return _parsed(self.text(position))

    def checkpoints(self, before: int) -> Iterator[int]:
        """The positions of the checkpoints, newest first."""
        for position in reversed(range(before)):
            if position < self._first:
                return
            if "tasks" in self[position]:
                yield position

    def last_written(self) -> str | None:
        """The time of the newest record that has one. In format 1, only checkpoints do."""
        times = (self[position].get("time") for position in reversed(range(self.end)))
        return next(filter(None, times), None)


def as_text(position: int, life: str, record: dict[str, Json]) -> str:
    """What a saver is given. It is ASCII, with no control characters."""
    return _COMPACT.encode({"position": position, "life": life, **record})


def beginning(position: int, life: str) -> str:
    """How every such record begins."""
    return f'{{"position":{position},"life":"{life}"'


def _head(text: str) -> _Head:
    """If it stands in front, the rest need not be parsed."""
    if head := _HEAD.match(text):
        return _Head(int(head[1]), head[2], bool(head[3]))
    record = _parsed(text)
    return _Head(record["position"], record.get("life", FORMER_LIFE), "first" in record)


def _parsed(text: str) -> Json:
    try:
        return json.loads(text)
    except ValueError as error:
        raise StorageError(f"A record is missing or damaged: {text[:80]!r}") from error
