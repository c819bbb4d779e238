"""A strand is a thread or an asyncio task, along with those that lcel starts on its behalf.

So code can tell whether it has come here by lcel's own means, which say where each call stands,
or by `asyncio.gather` or another's threads, where only chance orders the calls.
"""

from __future__ import annotations

import sys
import threading
from typing import Final
from weakref import WeakKeyDictionary

_works_for: Final = WeakKeyDictionary[object, object]()


def current_strand() -> object:
    """Something that is the same object throughout one strand, and keeps none of it alive."""
    worker = _current_task() or threading.current_thread()
    return _works_for.setdefault(worker, object())


def enlist(worker: object, strand: object) -> None:
    """Count the thread or task `worker` as a part of `strand`."""
    _works_for[worker] = strand


def _current_task() -> object:
    find_loop = getattr(sys.modules.get("asyncio"), "_get_running_loop", None)
    if find_loop is None or find_loop() is None:
        return None
    return sys.modules["asyncio"].current_task()
