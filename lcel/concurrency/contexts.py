"""Running work in a context of its own, so that what it sets there reaches no one else."""

from __future__ import annotations

import types
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Generator, Iterator
from contextvars import Context, copy_context
from itertools import repeat
from typing import Any, TypeVar

from lcel.base.config import Scope, current_scope, set_current_scope, without_run_identity
from lcel.concurrency.locations import next_call, shorten_traceback
from lcel.concurrency.streams import aclose, close, closed, is_open

T = TypeVar("T")


def context_for(scope: Scope) -> Context:
    """A copy of the current context, in which nested calls inherit `scope`."""
    context = copy_context()
    if scope is not current_scope():
        context.run(set_current_scope, without_run_identity(scope))
    return context


@types.coroutine
def await_in_context(context: Context, awaitable: Awaitable[T]) -> Generator[Any, Any, T]:
    """Await in `context`. A task would do the same, at the price of a turn of the loop."""
    # This does what `await` does, by hand, so that each resumption can be made in `context`.
    steps: Any = awaitable if hasattr(awaitable, "send") else awaitable.__await__()
    resume: Callable[[Any], Any] = steps.send
    reply = None
    while True:
        try:
            request = context.run(resume, reply)
        except StopIteration as finished:
            result: T = finished.value
            return result
        try:
            reply = yield request
            resume = steps.send
        except BaseException as error:
            resume = steps.throw
            reply = error


def pull_in_context(context: Context, chunks: Iterator[T]) -> Iterator[T]:
    """`chunks`, with every pull made in `context`, whoever asks for it."""
    # This is no generator, which would add a frame to each pull. A `StopIteration` ends the `map`.
    return map(context.run, repeat(chunks.__next__))


class APullsInContext(AsyncIterator[T]):
    """`pull_in_context` for an async stream."""

    def __init__(self, context: Context, chunks: AsyncIterator[T]) -> None:
        self._context = context
        self._chunks = chunks

    def __anext__(self) -> Awaitable[T]:
        return await_in_context(self._context, self._chunks.__anext__())


class OwnedStreamInContext(APullsInContext[T]):
    """`astream_in_context` for a generator that the library itself is sure to close.

    It has no generator of its own. With one, streams were 2 to 3 times slower.
    """

    @property
    def ag_frame(self) -> object:
        """`None` once it has ended, as for a generator. `is_open` reads this."""
        return is_open(self._chunks) or None

    async def aclose(self) -> None:
        await await_in_context(self._context, aclose(self._chunks))


def stream_in_context(
    context: Context, start: Callable[..., Iterator[T]], *args: object
) -> Generator[T]:
    """The stream `start(*args)`, opened, pulled and closed in `context`."""
    chunks = context.run(start, *args)
    this_call = next_call()
    try:
        yield from pull_in_context(context, chunks)
    except Exception as error:
        shorten_traceback(error, this_call)
        raise
    finally:
        context.run(close, chunks)


async def astream_in_context(
    context: Context, start: Callable[..., AsyncIterator[T]], *args: object
) -> AsyncGenerator[T]:
    chunks = context.run(start, *args)
    this_call = next_call()
    try:
        async with closed(OwnedStreamInContext(context, chunks)):
            while True:
                try:
                    chunk = await await_in_context(context, anext(chunks))
                except StopAsyncIteration:
                    return
                yield chunk
    except Exception as error:
        shorten_traceback(error, this_call)
        raise
