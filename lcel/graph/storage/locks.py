"""Named locks that nobody waits for, and that end with their process. A run has its thread's."""

from __future__ import annotations

import os
import sys
from hashlib import blake2b
from threading import Lock
from typing import Final
from weakref import WeakValueDictionary

from lcel.concurrency.pool import after_fork


class Locks:
    """They keep out the rest of this process. A subclass keeps out other processes too."""

    def __init__(self) -> None:
        self._held: set[int] = set()
        self._turn = Lock()

    def acquire(self, name: str) -> bool:
        number = _number(name)
        with self._turn:
            if number in self._held or not self._lock(number):
                return False
            self._held.add(number)
            return True

    def release(self, name: str) -> None:
        number = _number(name)
        with self._turn:
            if number in self._held:
                self._held.remove(number)
                self._unlock(number)

    def _lock(self, number: int) -> bool:
        return True

    def _unlock(self, number: int) -> None:
        pass


def _number(name: str) -> int:
    """62 bits, which do for a place in a file and for a lock in Postgres."""
    return int.from_bytes(blake2b(ascii(name).encode(), digest_size=8).digest()) >> 2


class _FileLocks(Locks):
    """Each is on one byte of an empty file, which is open while any is held."""

    def __init__(self, database: str) -> None:
        super().__init__()
        self._database = database
        self._file = -1

    def _lock(self, number: int) -> bool:
        if not self._held:
            # Whoever may write to the database must be able to lock, too.
            mode = os.stat(self._database).st_mode & 0o666
            self._file = os.open(f"{self._database}-runs", os.O_RDWR | os.O_CREAT, mode)
        is_ours = False
        try:
            _set_lock(self._file, number, True)
            is_ours = True
        except (BlockingIOError, PermissionError):
            pass  # Another process has it.
        finally:
            if not (is_ours or self._held):
                os.close(self._file)
        return is_ours

    def _unlock(self, number: int) -> None:
        _set_lock(self._file, number, False)
        if not self._held:
            os.close(self._file)


if sys.platform == "win32":
    import msvcrt

    def _set_lock(file: int, place: int, is_locked: bool) -> None:
        os.lseek(file, place, os.SEEK_SET)
        msvcrt.locking(file, msvcrt.LK_NBLCK if is_locked else msvcrt.LK_UNLCK, 1)

else:
    import fcntl

    def _set_lock(file: int, place: int, is_locked: bool) -> None:
        fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB if is_locked else fcntl.LOCK_UN, 1, place)


_shared: Final = WeakValueDictionary[str | int, Locks]()
"""By the path of a database, or else by the `id` of a saver, for as long as a run uses them."""
_sharing: Final = Lock()
after_fork(_shared.clear)  # A child holds none of its parent's locks.


def locks_beside(database: str) -> Locks:
    """A process has one set for a file, since to close the file anywhere in it ends them all."""
    with _sharing:
        return _shared.setdefault(database, _FileLocks(database))


def locks_in_process(owner: object) -> Locks:
    with _sharing:
        return _shared.setdefault(id(owner), Locks())


def locks_of(saver: object) -> Locks:
    """Three methods give no way to tell other processes of a run."""
    own = getattr(saver, "_locks_for_runs", None)
    return locks_in_process(saver) if own is None else own()
