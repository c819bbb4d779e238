"""A namespace's records, as one run reads them and adds to them.

A saver only refuses a position that is taken, and a deletion frees them all. So each record names
the *life* of its thread, which is drawn when the thread is first written. A run looks at the life
before each write, and at its end. If a deletion overtakes a write, that one record is void, which
shows in that it is neither at position 0 nor after another of its life.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from threading import Lock
from typing import Final
from uuid import uuid4

from lcel.graph.storage.encoding import Json, StorageError
from lcel.graph.storage.savers import Saver

FORMER_LIFE: Final = ""
"""The life of every thread that was begun in format 1, whose records name none."""

_HEAD: Final = re.compile(r'\{"position":(\d+),"life":"(\w*)"')


class ThreadConflictError(RuntimeError):
    """Another run has written to the thread since this one read it, or it has been deleted."""


class Records:
    """Those of one life, which are fetched as they are read. Without `life`, of the present one."""

    def __init__(self, saver: Saver, thread: str, namespace: str, life: str | None = None) -> None:
        self.thread, self.namespace = thread, namespace
        self._unread = iter(saver.records(thread, namespace))
        self._texts: dict[int, str] = {}
        self._lives: dict[int, str] = {}
        self.life = self._present_life() if life is None else life
        """`None` if the thread is empty."""
        self.end = self._after_the_newest()
        """The position of the next record."""

    def _fetch(self) -> int | None:
        """Take in one more record, and give its position."""
        text = next(self._unread, None)
        if text is None:
            return None
        position, life = _head(text)
        self._texts[position], self._lives[position] = text, life
        return position

    def _present_life(self) -> str | None:
        seen = set()
        while (position := self._fetch()) is not None:
            life = self._lives[position]
            if position == 0 or life in seen:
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


class Hold:
    """A run's use of a thread, which its subgraphs share. All its writes go through here."""

    def __init__(self, saver: Saver, thread: str) -> None:
        self.saver, self.thread = saver, thread
        self.writing, self._last_written = Lock(), ""
        self._root = Records(saver, thread, "")
        self.life = uuid4().hex[:16] if self._root.life is None else self._root.life

    def records(self, namespace: str) -> Records:
        if not namespace:
            return self._root
        with self.writing:  # An attempt that has just been given up may be in its last write.
            return Records(self.saver, self.thread, namespace, self.life)

    def append(self, records: Records, record: dict[str, Json], check: Callable[[], None]) -> int:
        """Add `record`, unless `check` raises when its turn has come. Give its size."""
        with self.writing:
            check()
            if self._present().end != self._root.end:
                raise self._conflict()
            self._last_written = records.namespace
            return self._insert(records, record)

    def confirm(self) -> None:
        """Raise if the thread was deleted during the last write."""
        with self.writing:
            self._present()

    def _present(self) -> Records:
        """The outermost graph's records as they are now, which must be of the same life."""
        now = Records(self.saver, self.thread, "")
        if now.life == self.life or (now.life is None and self._root.end == 0):
            return now
        if now.life is None and any(self.saver.records(self.thread, self._last_written)):
            self.saver.delete_thread(self.thread)  # All that it holds is the void record.
        raise self._conflict()

    def wait(self) -> None:
        """Until a write that has begun is over."""
        with self.writing:
            pass

    def _insert(self, records: Records, record: dict[str, Json]) -> int:
        while True:
            position = records.end
            whole = {"position": position, "life": self.life, **record}
            text = json.dumps(whole, separators=(",", ":"))
            if self.saver.append(self.thread, records.namespace, position, text):
                records.end += 1
                return len(text)
            now = Records(self.saver, self.thread, records.namespace, self.life)
            if not now.is_void(position) or self._present().life is None:
                raise self._conflict()
            records.end += 1

    def _conflict(self) -> ThreadConflictError:
        return ThreadConflictError(
            f"Another run has written to the thread {self.thread!r}, or it has been deleted, so "
            "this one stops. Give each run its own thread_id, or run them one after the other."
        )


def _head(text: str) -> tuple[int, str]:
    """A record's position and life. If they stand in front, the rest need not be parsed."""
    if head := _HEAD.match(text):
        return int(head[1]), head[2]
    record = _parsed(text)
    return record["position"], record.get("life", FORMER_LIFE)


def _parsed(text: str) -> Json:
    try:
        return json.loads(text)
    except ValueError as error:
        raise StorageError(f"A record is missing or damaged: {text[:80]!r}") from error
