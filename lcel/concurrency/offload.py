"""Crossing between sync and async code.

A thread cannot be stopped. When an async caller is cancelled, a job that has not begun never
does, one that has starts no further step, and an error that it then raises is logged.
"""

from __future__ import annotations

from collections.abc import AsyncGenerator, AsyncIterator, Callable, Coroutine, Iterator
from concurrent.futures import Executor, Future
from contextlib import suppress
from contextvars import copy_context
from functools import partial
from queue import SimpleQueue
from typing import Any, ParamSpec, TypeVar

from returns.result import Failure

from lcel.base.config import RunnableConfig
from lcel.concurrency.cancel import new_token
from lcel.concurrency.contexts import stream_in_context
from lcel.concurrency.outcomes import Outcome, aattempt, attach_or_log, capture, errors_of, unwrap
from lcel.concurrency.pool import pool
from lcel.concurrency.streams import EXHAUSTED

P = ParamSpec("P")
T = TypeVar("T")


async def result_of(job: Future[Outcome]) -> Any:
    """Wait for a job of `capture`, and give its value or raise its error."""
    import asyncio

    try:
        outcome = await asyncio.wrap_future(job)
    except BaseException as leaving:
        _abandon(job, leaving)
        raise
    return unwrap(outcome)


def _abandon(job: Future[Outcome], leaving: BaseException) -> None:
    """Withdraw `job`. If it has begun, keep any error that it ends with from being lost."""

    def note(job: Future[Outcome]) -> None:
        if not job.cancelled() and job.exception() is None:
            attach_or_log(errors_of([job.result()]), leaving)

    job.cancel()
    job.add_done_callback(note)


async def in_thread(function: Callable[..., T], *args: object) -> T:
    """Call `function` on a thread of the pool, in a copy of the current context."""
    with new_token() as token:
        job = pool.submit(token.context().run, function, *args)
        try:
            result: T = await result_of(job)
        finally:
            if not job.done():  # We were cancelled, and the thread must start no further step.
                token.cancel()
    return result


async def run_in_executor(
    executor_or_config: Executor | RunnableConfig | None,
    func: Callable[P, T],
    *args: P.args,
    **kwargs: P.kwargs,
) -> T:
    """Call `func` off the event loop: on the executor, or on a thread that keeps the context."""
    call = partial(func, *args, **kwargs)
    if not isinstance(executor_or_config, Executor):
        return await in_thread(call)
    result: T = await result_of(executor_or_config.submit(capture, call))
    return result


def block_on(work: Coroutine[Any, Any, object]) -> None:
    """Finish `work` from sync code. It gets its own thread, as this one may have a loop."""
    import asyncio

    unwrap(pool.submit(copy_context().run, asyncio.run, work).result())


async def transform_in_thread(
    transform: Callable[[Iterator[Any]], Iterator[T]], chunks: AsyncIterator[Any]
) -> AsyncGenerator[T]:
    """Run a sync `transform` over an async stream, with a hop to a thread for each pull.

    When the thread needs an input chunk it asks us, so the input stays on our own task.
    """
    import asyncio

    loop = asyncio.get_running_loop()
    # The thread posts `None` to ask for an input chunk, and its pull once that is finished.
    inbox: asyncio.Queue[Future[Outcome] | None] = asyncio.Queue()
    answers: SimpleQueue[Outcome] = SimpleQueue()

    def post(finished_pull: Future[Outcome] | None) -> None:
        with suppress(RuntimeError):  # The loop has closed, so nobody is waiting.
            loop.call_soon_threadsafe(inbox.put_nowait, finished_pull)

    def ask_for_input() -> Iterator[Any]:
        post(None)
        while (chunk := unwrap(answers.get())) is not EXHAUSTED:
            yield chunk
            post(None)

    token = new_token()
    stream = stream_in_context(token.context(), transform, ask_for_input())
    pull = None
    try:
        while True:
            pull = pool.submit(next, stream, EXHAUSTED)
            pull.add_done_callback(post)
            while await inbox.get() is None:
                answers.put(await aattempt(anext, chunks, EXHAUSTED))
            outcome = pull.result()
            pull = None
            if (chunk := unwrap(outcome)) is EXHAUSTED:
                return
            yield chunk
    except BaseException as leaving:
        answers.put(Failure(asyncio.CancelledError()))  # For a thread that is asking for input.
        if pull is None:
            # Its `finally` blocks may wait, so they run on a thread too.
            closing = asyncio.wrap_future(pool.submit(stream.close))
            unwrap(await asyncio.shield(closing))
        else:
            # A generator cannot be closed while it runs, so that waits for the end of the pull.
            token.cancel()
            _abandon(pull, leaving)
            pull.add_done_callback(lambda _: stream.close())
        raise
