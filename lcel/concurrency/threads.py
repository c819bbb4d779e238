"""Sync concurrency: one shared pool, and the fan-outs that borrow its threads."""

from __future__ import annotations

import os
import sys
from collections import OrderedDict, deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from functools import partial
from itertools import repeat
from queue import SimpleQueue
from threading import Lock
from typing import Any, Final, ParamSpec, TypeVar

from lcel.concurrency.outcomes import (
    Outcome,
    attach_or_log,
    capture,
    errors_of,
    raise_first,
    unwrap,
)
from lcel.concurrency.streams import END, StreamStack, closed

P = ParamSpec("P")
T = TypeVar("T")

DEFAULT_THREADS: Final = 32
"""How many inputs of a batch run at once when `max_concurrency` is not set."""


class ContextThreadPoolExecutor(ThreadPoolExecutor):
    """A thread pool whose jobs see the context variables, and so the config, of their caller."""

    def submit(self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        return super().submit(copy_context().run, partial(fn, *args, **kwargs))


class _Pool:
    """The threads that every call shares. With a cap, nested fan-outs would deadlock."""

    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(sys.maxsize, thread_name_prefix="lcel")
        self._offers: OrderedDict[Callable[[], None], None] = OrderedDict()
        self._waking = Lock()

    def submit(self, function: Callable[..., object], *args: object) -> Future[Outcome]:
        return self._threads.submit(capture, function, *args)

    def offer(self, job: Callable[[], None]) -> None:
        """Have a thread run `job` soon, unless it is withdrawn first.

        Waking a thread costs more than many a whole call, so only one is ever on its way.
        """
        self._offers[job] = None
        self._wake()

    def withdraw(self, job: Callable[[], None]) -> None:
        self._offers.pop(job, None)

    def _wake(self) -> None:
        if self._offers and self._waking.acquire(blocking=False):
            try:
                self._threads.submit(self._take_offer)
            except BaseException as error:
                self._waking = Lock()
                # There are no new threads at exit; whoever made the offer does the work alone.
                if not isinstance(error, RuntimeError):
                    raise

    def _take_offer(self) -> None:
        self._waking = Lock()
        try:
            job, _ = self._offers.popitem(last=False)
        except KeyError:
            return
        self._wake()
        job()


def after_fork(action: Callable[[], object]) -> None:
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=action)


pool: Final = _Pool()
after_fork(partial(_Pool.__init__, pool))  # A child has none of its parent's threads.


def fan_out(work: Callable[[int], T], count: int, limit: int) -> list[T]:
    """`[work(i) for i in range(count)]`, at most `limit` at once, each in its own context.

    The caller is the first worker, and each worker recruits the next, so quick work is over
    before a second thread has woken. After an error no more work starts, work that has begun
    is waited for, and the error of the lowest index is raised with the others linked to it.
    """
    context = copy_context()
    indices = iter(range(count))
    results: list[Any] = [None] * count
    errors: dict[int, BaseException] = {}
    helpers: list[Lock] = []
    vacancies = min(limit, count) - 1

    def drain() -> None:
        index = count
        try:
            if len(helpers) < vacancies:
                pool.offer(help_out)
            for index in indices:
                results[index] = context.copy().run(work, index)
                if errors:
                    break
        except BaseException as error:
            errors[index] = error
        pool.withdraw(help_out)

    def help_out() -> None:
        with (busy := Lock()):
            helpers.append(busy)  # Before taking an index, or the caller might not wait for it.
            if not errors:
                drain()

    drain()
    for busy in helpers:
        busy.acquire()
    if errors:
        raise_first([errors[index] for index in sorted(errors)])
    return results


def as_completed(next_job: Callable[[], Callable[[], T] | None], limit: int) -> Generator[T]:
    """Run jobs, at most `limit` at once, and yield each result as it comes.

    Jobs start only while the consumer is asking, so no thread ever waits for a consumer.
    When the stream fails or is closed, jobs that have begun are waited for.
    """
    running: set[Future[Outcome]] = set()
    finished: SimpleQueue[Future[Outcome]] = SimpleQueue()
    try:
        while True:
            while len(running) < limit and (job := next_job()):
                running.add(future := pool.submit(job))
                future.add_done_callback(finished.put)
            if not running:
                return
            running.remove(future := finished.get())
            yield unwrap(future.result())
    except BaseException as leaving:
        begun = [future for future in running if not future.cancel()]
        attach_or_log(errors_of(future.result() for future in begun), leaving)
        raise


def interleaved(streams: Sequence[Iterator[T]], limit: int) -> Generator[tuple[int, T]]:
    """The chunks of all `streams` as they come, each with its stream's index.

    A stream has at most one pull in flight, so a slow consumer holds every stream back.
    All are closed at the end.
    """
    if len(streams) == 1:  # It has no one to wait for, so it needs no thread.
        with closed(streams[0]) as stream:
            yield from zip(repeat(0), stream)
        return
    idle = deque(range(len(streams)))

    def pull(index: int) -> tuple[int, T]:
        return index, next(streams[index], END)

    def next_pull() -> Callable[[], tuple[int, T]] | None:
        return partial(pull, idle.popleft()) if idle else None

    pulls = as_completed(next_pull, limit)
    with closed(StreamStack([*streams, pulls])):
        for index, chunk in pulls:
            if chunk is not END:
                yield index, chunk
                idle.append(index)
