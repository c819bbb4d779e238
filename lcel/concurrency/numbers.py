"""A few numbers that all threads, copies and worker processes of one machine share."""

from __future__ import annotations

import os
import sys
from array import array
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import RLock
from typing import Final, NamedTuple, Self
from uuid import uuid4
from weakref import WeakSet, finalize


class _File(NamedTuple):
    machine: str
    path: str


class SharedNumbers:
    """They stay in memory until they are pickled or the process forks, and then move to a file."""

    def __init__(self, numbers: list[float], file: _File | None = None) -> None:
        self._numbers = numbers
        self._file = file
        with _lock:
            _all.add(self)

    def is_within_reach(self) -> bool:
        """False on another machine."""
        return self._file is None or self._file.machine == os.uname().nodename

    @contextmanager
    def locked(self) -> Iterator[list[float]]:
        """The numbers, to read and to change."""
        with _lock:
            if self._file is None:
                yield self._numbers
            else:
                with _kept_in(self._file.path, self._numbers):
                    yield self._numbers

    def _shared(self) -> _File:
        """Move the numbers to a file, unless they are in one."""
        if sys.platform == "win32":
            raise TypeError("On Windows a rate limit cannot be shared with another process.")
        from tempfile import gettempdir

        with _lock:
            if self._file is None:
                path = os.path.join(gettempdir(), f"lcel-{uuid4().hex}")
                with _kept_in(path, self._numbers):
                    self._file = _File(os.uname().nodename, path)
                finalize(self, _remove, path, os.getpid())
            return self._file

    def __reduce__(self) -> tuple[object, ...]:
        return SharedNumbers, ([*self._numbers], self._shared())

    def __deepcopy__(self, memo: object) -> Self:
        return self  # A copy of a step counts against the same limit.


@contextmanager
def _kept_in(path: str, numbers: list[float]) -> Iterator[None]:
    """Read `numbers` from the file, and then write them back. One that is gone is made anew."""
    import fcntl

    # The folder is open to all users, so follow no link that one of them has put there.
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    with open(descriptor, "r+b", buffering=0) as file:
        fcntl.lockf(file, fcntl.LOCK_EX)
        if stored := file.read():  # A new file is empty.
            numbers[:] = array("d", stored)
        yield
        os.pwrite(descriptor, array("d", numbers), 0)


def _remove(path: str, owner: int) -> None:
    if os.getpid() == owner:  # A forked child inherits the finalizer, but the file is not its own.
        with suppress(FileNotFoundError):
            os.remove(path)


def _before_a_fork() -> None:
    """Move all numbers to files. The lock is held across the fork, so no other thread has it."""
    _lock.acquire()
    for numbers in _all:
        numbers._shared()


_all: Final = WeakSet[SharedNumbers]()
_lock: Final = RLock()
"""A file's lock keeps processes apart, but not the threads of one."""

if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_a_fork, after_in_parent=_lock.release, after_in_child=_lock.release
    )
