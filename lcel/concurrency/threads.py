"""Sync concurrency: fan-outs that borrow the threads of the pool."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from functools import partial
from itertools import count as counting
from itertools import repeat
from queue import SimpleQueue
from typing import Any, Final, ParamSpec, TypeVar

from lcel.concurrency.cancel import (
    Cancelled,
    CancelToken,
    is_interrupt,
    new_token,
    stop_if_cancelled,
)
from lcel.concurrency.locations import locate, unlabelled
from lcel.concurrency.outcomes import (
    Outcome,
    attach_or_log,
    errors_of,
    raise_first,
    unwrap,
)
from lcel.concurrency.pool import pool
from lcel.concurrency.streams import EXHAUSTED, StreamStack, closed

P = ParamSpec("P")
T = TypeVar("T")

DEFAULT_THREADS: Final = 32
"""How many inputs of a batch run at once when `max_concurrency` is not set."""


class ContextThreadPoolExecutor(ThreadPoolExecutor):
    """A thread pool whose jobs see the context variables, and so the config, of their caller."""

    def submit(self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        return super().submit(copy_context().run, partial(fn, *args, **kwargs))


def fan_out(
    work: Callable[[int], T], count: int, limit: int, label: Callable[[int], str] = unlabelled
) -> list[T]:
    """`[work(i) for i in range(count)]`, at most `limit` at once, each in its own context.

    The caller is the first worker, and each worker recruits the next, so quick work is over
    before a second thread has woken. After an error no more work starts, work that has begun
    is waited for, and the error of the lowest index is raised with the others linked to it.
    """
    token = new_token()
    context = token.context()
    # Not ranges: without the GIL, they give numbers twice.
    indices = counting()
    workers = counting(1)
    results: list[Any] = [None] * count
    errors: dict[int, BaseException] = {}
    helpers: list[Future[Outcome]] = []

    def drain() -> None:
        index = next(indices)
        try:
            if index + 1 < count and next(workers) < limit:
                with suppress(RuntimeError):  # There are no new threads at exit.
                    helpers.append(pool.submit(context.copy().run, drain))
            while index < count:
                # An index before the one that failed still runs, as its error would come first.
                if errors and min(errors.copy()) < index:
                    break
                if token.is_cancelled:
                    raise Cancelled
                results[index] = context.copy().run(work, index)
                index = next(indices)
        except BaseException as error:
            errors[index] = error
            if is_interrupt(error):
                token.cancel()

    with token:
        try:
            drain()
            for helper in helpers:  # The list may still grow, as helpers recruit others.
                if not pool.withdraw(helper):
                    helper.result()
        except BaseException:
            token.cancel()
            raise
    if errors:
        # `Cancelled` is only what another error has caused, so it goes last.
        failed = sorted(errors, key=lambda index: (isinstance(errors[index], Cancelled), index))
        first = failed[0]
        locate(errors[first], label(first) if first < count else "")
        raise_first([errors[index] for index in failed])
    return results


def as_completed(
    next_job: Callable[[], Callable[[], T] | None], limit: int, token: CancelToken
) -> Generator[T]:
    """Run jobs, at most `limit` at once, and yield each result as it comes.

    Jobs start only while the consumer is asking, so no thread ever waits for a consumer.
    When the stream fails or is closed, jobs that have begun are waited for. After an interrupt,
    `token`, which is theirs, is cancelled first.
    """
    running: set[Future[Outcome]] = set()
    finished: SimpleQueue[Future[Outcome]] = SimpleQueue()
    try:
        while True:
            stop_if_cancelled()
            while len(running) < limit and (job := next_job()):
                future = pool.submit(job)
                running.add(future)
                future.add_done_callback(finished.put)
            if not running:
                return
            future = finished.get()
            running.remove(future)
            yield unwrap(future.result())
    except BaseException as leaving:
        if is_interrupt(leaving):
            token.cancel()
        begun = [future for future in running if not future.cancel()]
        attach_or_log(errors_of(future.result() for future in begun), leaving)
        raise


def interleaved(
    streams: Sequence[Iterator[T]], limit: int, token: CancelToken
) -> Generator[tuple[int, T]]:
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
        return index, next(streams[index], EXHAUSTED)

    def next_pull() -> Callable[[], tuple[int, T]] | None:
        return partial(pull, idle.popleft()) if idle else None

    pulls = as_completed(next_pull, limit, token)
    # `pulls` is closed first and waits for its threads, as a running generator cannot be closed.
    with closed(StreamStack([*streams, pulls])):
        for index, chunk in pulls:
            if chunk is not EXHAUSTED:
                yield index, chunk
                idle.append(index)
