"""A run's hold on its thread: no other run begins there, and no write of its own comes too late.

The lock is named for the thread's life, so a deletion ends the hold. A lock may also be lost along
with a connection, and a saver of one's own has none that other processes see. So a run looks at
the thread before each write and at its end, and stops if that is no longer as it left it.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from contextlib import ExitStack
from contextvars import ContextVar
from threading import Lock
from typing import Final, NamedTuple
from uuid import uuid4

from lcel.concurrency.cancel import on_cancel
from lcel.concurrency.effects import Effect, Program, Sleep
from lcel.graph.storage.encoding import Json
from lcel.graph.storage.locks import locks_of
from lcel.graph.storage.records import Records, as_text, beginning
from lcel.graph.storage.savers import Saver
from lcel.graph.storage.waiting import queued

_GRACE: Final = (0.005, 0.02, 0.075, 0.2)
"""Seconds between the tries for a lock. That of a run which was just given up or killed, or whose
reader has just left, takes a moment to end."""


class Newest(NamedTuple):
    """How the outermost graph's newest record begins, and whether there may be none."""

    beginning: str
    may_be_empty: bool


_ANY: Final = Newest("", may_be_empty=True)

expected: Final = ContextVar("lcel.graph.expected", default=_ANY)
"""During a call of `append`, what the thread must still end with. A saver that `_checks_the_thread`
writes only then, which spares the look before. It is no argument, since `append` may be wrapped."""


class ThreadConflictError(RuntimeError):
    """Another run has the thread, or has written to it, or it has been deleted."""


class Hold:
    """A run's use of a thread, which its subgraphs share. All its writes go through here.

    To read a thread, `look` is enough. To write, the hold is `taken`, and then closed.
    """

    life: str
    _root: Records

    def __init__(self, saver: Saver, thread: str) -> None:
        self.saver: Saver = saver
        self.thread: str = thread
        self._writing, self._last_written = Lock(), ""
        self._has_looked = self._is_locked = self._is_confirmed = False
        self._undo = ExitStack()

    def look(self) -> None:
        self._root, self._has_looked = Records(self.saver, self.thread, ""), True
        self.life = uuid4().hex[:16] if self._root.life is None else self._root.life

    def taken(self, wait: Callable[[Callable[[], None]], Effect[None]]) -> Program[None]:
        """`wait` makes an effect of a call that uses the saver."""
        yield wait(self._try_to_lock)
        for seconds in _GRACE:
            if self._is_locked:
                return
            yield Sleep(seconds)
            yield wait(self._try_to_lock)
        if not self._is_locked:
            raise self._busy()

    def _try_to_lock(self) -> None:
        if self._has_looked:
            self.look_again()
        else:
            self.look()
        locks, name = locks_of(self.saver), f"{self.life} {self.thread}"
        with self._writing:
            if locks.acquire(name):
                self._undo.callback(locks.release, name)
                self._is_locked = True
                self._undo.enter_context(on_cancel(self.close_soon))

    def look_again(self) -> None:
        self._root = self.confirm_unchanged()

    def confirm_unchanged(self) -> Records:
        """Raise if the thread has moved on: this call came during another run, which has ended."""
        now = Records(self.saver, self.thread, "")
        if now.end != self._root.end or now.life != self._root.life:
            raise self._busy()
        return now

    @property
    def is_open(self) -> bool:
        return self._is_locked or self._writing.locked()

    def close(self) -> None:
        """Let the next run in, once a write that has begun is over."""
        with self._writing:
            self._undo.close()
            self._is_locked = False

    def close_soon(self) -> None:
        """For a caller that must not wait: a timeout, or the garbage collector."""
        if self.is_open and not sys.is_finalizing():
            queued(self.saver, self.close)

    def records(self, namespace: str) -> Records:
        if not namespace:
            return self._root
        with self._writing:  # An attempt that has just been given up may be in its last write.
            return Records(self.saver, self.thread, namespace, self.life)

    def append(self, records: Records, record: dict[str, Json], check: Callable[[], None]) -> int:
        """Add `record`, unless `check` raises when its turn has come. Give its size."""
        with self._writing:
            check()
            size = self._insert_if_unchanged(records, record)
            self._is_confirmed = size is not None
            if size is not None:
                return size
            if self._present().end != self._root.end:
                raise self.conflict()
            self._last_written = records.namespace
            return self._insert(records, record)

    def confirm(self) -> None:
        """Raise if the thread was deleted during the last write."""
        with self._writing:
            if not self._is_confirmed:
                self._present()

    def _present(self) -> Records:
        """The outermost graph's records as they are now, which must be of the same life."""
        now = Records(self.saver, self.thread, "")
        if now.life == self.life or (now.life is None and self._root.end == 0):
            return now
        if now.life is None and any(self.saver.records(self.thread, self._last_written)):
            self.saver.delete_thread(self.thread)  # All that it holds is the void record.
        raise self.conflict()

    def _insert_if_unchanged(self, records: Records, record: dict[str, Json]) -> int | None:
        if not getattr(self.saver, "_checks_the_thread", False):
            return None
        newest = self._root.end - 1
        token = expected.set(Newest(beginning(newest, self.life), may_be_empty=newest < 0))
        try:
            return self._insert_at_the_end(records, record)
        finally:
            expected.reset(token)

    def _insert(self, records: Records, record: dict[str, Json]) -> int:
        while (size := self._insert_at_the_end(records, record)) is None:
            now = Records(self.saver, self.thread, records.namespace, self.life)
            if not now.is_void(records.end) or self._present().life is None:
                raise self.conflict()
            records.end += 1
        return size

    def _insert_at_the_end(self, records: Records, record: dict[str, Json]) -> int | None:
        text = as_text(records.end, self.life, record)
        if not self.saver.append(self.thread, records.namespace, records.end, text):
            return None
        records.end += 1
        return len(text)

    def _busy(self) -> ThreadConflictError:
        return ThreadConflictError(
            f"Another run has the thread {self.thread!r}, so this call did nothing. Try again once "
            "that has ended; a stream ends when it is read to its end or closed."
        )

    def conflict(self) -> ThreadConflictError:
        return ThreadConflictError(
            f"Another run has written to the thread {self.thread!r}, or it has been deleted, so "
            "this one stops. Give each run its own thread_id, or run them one after the other."
        )
