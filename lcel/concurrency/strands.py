"""A strand is a thread or an asyncio task, along with those that lcel starts on its behalf.

So code can tell whether it has come here by lcel's own means, which say where each call stands,
or by `asyncio.gather` or another's threads, where only chance orders the calls.
"""

from __future__ import annotations

import sys
import threading
from typing import Any, Final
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


def seats_in_gathers(strand: object) -> tuple[tuple[int, int], ...]:
    """This task's index and the number of tasks, in each `asyncio.gather` on the way to `strand`.

    It is empty if anything else lies between them. asyncio tells this only by a task's callbacks.
    """
    seats = []
    task = _current_task()
    while task is not None and _works_for.get(task) is not strand:
        gathering = _gathering_of(task)
        if gathering is None:
            return ()
        seats.append((gathering._children.index(task), len(gathering._children)))
        task = _task_that_awaits(gathering)
    return () if task is None else tuple(seats)


def _gathering_of(task: object) -> Any:
    for callback in _callbacks(task):
        if getattr(callback, "__qualname__", "") == "gather.<locals>._done_callback":
            cells = dict(zip(callback.__code__.co_freevars, callback.__closure__))
            return cells["outer"].cell_contents
    return None


def _task_that_awaits(future: object) -> object:
    owners = (getattr(callback, "__self__", None) for callback in _callbacks(future))
    return next((each for each in owners if isinstance(each, sys.modules["asyncio"].Task)), None)


def _callbacks(future: object) -> list[Any]:
    return [callback for callback, _ in getattr(future, "_callbacks", None) or ()]
