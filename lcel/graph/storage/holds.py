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
from typing import Any, Final, NamedTuple
from uuid import uuid4

from lcel.concurrency.cancel import on_cancel
from lcel.concurrency.effects import Effect, Program, Sleep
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


ANYTHING: Final = Newest("", may_be_empty=True)

expected_end: Final = ContextVar("lcel.graph.expected_end", default=ANYTHING)
"""During a call of `append`, what the thread must still end with.

`SqlSaver.append` tests that in its `INSERT`, which spares a read before each write. It is no
argument, since users may wrap `append`."""


class ThreadConflictError(RuntimeError):
    """Another run has the thread, or has written to it, or it has been deleted."""


def can_append_both(saver: Saver) -> bool:
    """Where `append` is wrapped or overridden, perhaps to encrypt, no record may go past it."""
    return saver.append == getattr(saver, "_plain_append", None)


class Hold:
    """A run's use of a thread, which its subgraphs share. All its writes go through here.

    To read a thread, `look` is enough. To write, the hold is `taken`, and then closed.
    """

    life: str
    _root: Records

    def __init__(self, saver: Saver, thread: str) -> None:
        self.saver: Saver = saver
        self.thread: str = thread
        self._writing = Lock()
        self._last_written = ""
        """The namespace in which a deletion may have overtaken a write."""
        self._has_looked = self._is_locked = False
        self._is_confirmed = False
        """Whether the last write has itself shown that the thread is still there."""
        self._undo = ExitStack()

    def look(self) -> None:
        """Read where the thread ends, and its life."""
        self._root = Records(self.saver, self.thread, "")
        self._has_looked = True
        # Two runs on an empty thread draw different lives. The first to write wins.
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
        locks = locks_of(self.saver)
        name = f"{self.life} {self.thread}"
        with self._writing:
            if locks.acquire(name):
                self._undo.callback(locks.release, name)
                self._is_locked = True
                # A timeout frees the thread at once, though its node may be stuck for ever.
                self._undo.enter_context(on_cancel(self.close_soon))

    def look_again(self) -> None:
        """Read the thread afresh, and raise if it has moved on."""
        self._root = self.require_unchanged()

    def require_unchanged(self) -> Records:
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

    def append(self, records: Records, body: str, check: Callable[[], None]) -> None:
        """Add a record, unless `check` raises when its turn has come."""
        with self._writing:
            check()
            self._is_confirmed = self._insert_if_unchanged(records, body)
            if self._is_confirmed:
                return
            # The saver cannot look for itself, or has found something that needs a closer look.
            if self._require_the_same_life().end != self._root.end:
                raise self.conflict()
            self._last_written = records.namespace
            self._insert(records, body)

    def append_both(
        self, records: Records, first: str, second: str, check: Callable[[], None]
    ) -> bool:
        """Add two records in one commit, unless something is in the way."""
        saver: Any = self.saver
        with self._writing:
            check()
            position = records.end
            texts = as_text(position, self.life, first), as_text(position + 1, self.life, second)
            if not saver._append_both(
                self.thread, records.namespace, position, texts, self._newest()
            ):
                return False
            records.end += 2
            self._is_confirmed = True
            return True

    def require_not_deleted(self) -> None:
        """Raise if the thread was deleted during the last write."""
        with self._writing:
            if not self._is_confirmed:
                self._require_the_same_life()

    def _require_the_same_life(self) -> Records:
        """The outermost graph's records as they are now, which must be of the same life."""
        now = Records(self.saver, self.thread, "")
        is_still_empty = now.life is None and self._root.end == 0
        if now.life == self.life or is_still_empty:
            return now
        if now.life is None and any(self.saver.records(self.thread, self._last_written)):
            self.saver.delete_thread(self.thread)  # All that it holds is the void record.
        raise self.conflict()

    def _newest(self) -> Newest:
        position = self._root.end - 1
        return Newest(beginning(position, self.life), may_be_empty=position < 0)

    def _insert_if_unchanged(self, records: Records, body: str) -> bool:
        if not getattr(self.saver, "_checks_the_thread", False):
            return False
        token = expected_end.set(self._newest())
        try:
            return self._insert_at_the_end(records, body)
        finally:
            expected_end.reset(token)

    def _insert(self, records: Records, body: str) -> None:
        """A position may be taken by a void record, which is stepped over."""
        while not self._insert_at_the_end(records, body):
            now = Records(self.saver, self.thread, records.namespace, self.life)
            if not now.is_void(records.end) or self._require_the_same_life().life is None:
                raise self.conflict()
            records.end += 1

    def _insert_at_the_end(self, records: Records, body: str) -> bool:
        text = as_text(records.end, self.life, body)
        if not self.saver.append(self.thread, records.namespace, records.end, text):
            return False
        records.end += 1
        return True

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
