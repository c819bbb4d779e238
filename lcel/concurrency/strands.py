"""A strand is a thread or an asyncio task, along with those that lcel starts on its behalf.

So code can tell whether it has come here by lcel's own means, which say where each call stands,
or by `asyncio.gather` or another's threads, where only chance orders the calls.
"""

from __future__ import annotations

import sys
import threading
from typing import Final
from weakref import WeakKeyDictionary


class _Strand:
    """It keeps none of its threads and tasks alive. Unlike an `object`, it can be a weak key."""


_works_for: Final = WeakKeyDictionary[object, object]()


def current_strand() -> object:
    """Something that is the same object throughout one strand."""
    return strand_of(current_task() or threading.current_thread())


def strand_of(worker: object) -> object:
    """A thread or a task that lcel has not enlisted is a strand of its own."""
    return _works_for.setdefault(worker, _Strand())


def enlist(worker: object, strand: object) -> None:
    """Count the thread or task `worker` as a part of `strand`."""
    _works_for[worker] = strand


def current_task() -> object:
    """asyncio's, or `None`. A sync program never pays for importing asyncio."""
    # Another thread may be halfway through that import.
    ask = getattr(sys.modules.get("asyncio"), "current_task", None)
    if ask is None:
        return None
    try:
        return ask()
    except RuntimeError:  # No loop is running on this thread.
        return None
