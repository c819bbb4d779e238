"""How async runs wait for a saver or a store: on a few threads that they share."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextvars import copy_context
from functools import partial
from threading import Lock
from typing import Any, Final, TypeVar
from weakref import WeakValueDictionary

from lcel.concurrency.effects import Effect
from lcel.concurrency.offload import result_of
from lcel.concurrency.outcomes import Outcome, attach_or_log, capture, errors_of, unwrap
from lcel.concurrency.pool import after_fork, pool

T = TypeVar("T")

THREADS: Final = 8
"""How many calls of one saver async runs make at once."""


def storing(saver: object, function: Callable[..., T], *args: object) -> Effect[T]:
    """A call that uses `saver`. A cancellation waits for it, so that no write outlasts its run."""
    return Effect(function, partial(_call_to_the_end, saver, function), *args)


def queued(storage: object, call: Callable[[], object]) -> Future[Outcome]:
    """Make `call` on one of the threads of a saver or a store, when its turn comes."""
    return _queues.setdefault(id(storage), _Queue()).submit(call)


async def call_cancellably(storage: object, function: Callable[..., T], *args: object) -> T:
    """A call that a cancellation need not wait for. If it has not begun then, it never does."""
    result: T = await result_of(queued(storage, partial(copy_context().run, function, *args)))
    return result


async def _call_to_the_end(saver: object, function: Callable[..., object], *args: object) -> Any:
    import asyncio

    job = asyncio.wrap_future(queued(saver, partial(copy_context().run, function, *args)))
    cancelled = None
    while not job.done():  # The task may be cancelled again and again.
        try:
            await asyncio.shield(job)
        except asyncio.CancelledError as error:
            cancelled = error
    if cancelled is None:
        return unwrap(job.result())
    attach_or_log(errors_of([job.result()]), cancelled)
    raise cancelled


class _Queue:
    """The calls that wait for one saver."""

    def __init__(self) -> None:
        self._calls: deque[tuple[Future[Outcome], Callable[[], object]]] = deque()
        self._workers = 0
        self._lock = Lock()

    def submit(self, call: Callable[[], object]) -> Future[Outcome]:
        job: Future[Outcome] = Future()
        with self._lock:
            if self._workers < THREADS:
                pool.submit(self._work)
                self._workers += 1
            self._calls.append((job, call))
        return job

    def _work(self) -> None:
        while True:
            with self._lock:
                if not self._calls:
                    self._workers -= 1
                    return
                job, call = self._calls.popleft()
            if job.set_running_or_notify_cancel():
                job.set_result(capture(call))


_queues: Final = WeakValueDictionary[int, _Queue]()
"""By the `id` of a saver, for as long as it has calls."""
after_fork(_queues.clear)
