"""Guards stand around each wait for a step: for its output, or for its next chunk."""

from __future__ import annotations

from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from contextvars import copy_context
from functools import partial
from threading import Lock
from typing import TypeAlias, TypeVar

from lcel.base.config import Scope
from lcel.concurrency.cancel import CancelToken, new_token, stop_if_cancelled
from lcel.concurrency.contexts import astream_in_context, await_in_context, stream_in_context
from lcel.concurrency.outcomes import Outcome, attach_or_log
from lcel.concurrency.pool import pool
from lcel.concurrency.streams import EXHAUSTED, BufferedStream, close, closed
from lcel.runtime.operations import Keywords, Operations, Value, inherit_traits

T = TypeVar("T")
Guard: TypeAlias = Callable[[Callable[[], object]], object]
AGuard: TypeAlias = Callable[[Callable[[], Awaitable[object]]], Awaitable[object]]


def start_thread(work: Callable[[], object]) -> Future[Outcome]:
    """Begin `work` on a thread, in a copy of the current context. `unwrap` reads the result."""
    return pool.submit(copy_context().run, work)


def guarded(step: Operations, guard: Guard, aguard: AGuard) -> Operations:
    """`step`, waited for through a guard, which calls the work that it is given, or raises.

    If a guard leaves before its work has ended, no further step of that work starts. A stream's
    input is read first, so that no guard stands around an earlier step. Each input of a batch
    has a guard of its own, so a step that overrides `batch` gets them one by one.
    """

    def invoke(value: Value, scope: Scope, kwargs: Keywords) -> Value:
        with new_token() as token:
            return _Wait(token, step.invoke, value, scope, kwargs).through(guard)

    async def ainvoke(value: Value, scope: Scope, kwargs: Keywords) -> Value:
        with new_token() as token:
            return await _Wait(token, step.ainvoke, value, scope, kwargs).athrough(aguard)

    def transform(chunks: Iterator[Value], scope: Scope, kwargs: Keywords) -> Iterator[Value]:
        with new_token() as token:
            inputs = iter([*chunks])
            stream = stream_in_context(token.context(), step.transform, inputs, scope, kwargs)
            with closed(_Pulls(stream)) as pulls:
                while (chunk := _Wait(token, pulls.next).through(guard)) is not EXHAUSTED:
                    yield chunk

    async def atransform(
        chunks: AsyncIterator[Value], scope: Scope, kwargs: Keywords
    ) -> AsyncIterator[Value]:
        inputs = BufferedStream([chunk async for chunk in chunks])
        with new_token() as token:
            stream = astream_in_context(token.context(), step.atransform, inputs, scope, kwargs)
            async with closed(stream):
                while True:
                    chunk = await _Wait(token, anext, stream, EXHAUSTED).athrough(aguard)
                    if chunk is EXHAUSTED:
                        return
                    yield chunk

    modes = Operations(invoke, ainvoke, transform, atransform)
    return inherit_traits([step], modes._replace(needs_whole_input=step.needs_whole_input))


class _Wait:
    """One call that a guard stands around."""

    def __init__(self, token: CancelToken, function: Callable[..., Value], *args: object) -> None:
        self._token = token
        self._context = token.context()
        self._call = partial(function, *args)
        self._has_ended = False

    def through(self, guard: Guard) -> Value:
        with self._giving_up():
            # Two copies: the guard may put the work on a thread, and one context cannot be in two.
            return self._context.copy().run(guard, lambda: self._context.copy().run(self._work))

    async def athrough(self, aguard: AGuard) -> Value:
        with self._giving_up():
            return await aguard(self._awork)

    def _work(self) -> object:
        with self._ending():
            stop_if_cancelled()
            return self._call()

    async def _awork(self) -> object:
        context = self._context.copy()
        with self._ending():
            return await await_in_context(context, context.run(self._call))

    @contextmanager
    def _ending(self) -> Iterator[None]:
        """Around the work: note that it has ended, be it with an output or with an error."""
        try:
            yield
        except Exception as error:
            self._has_ended = True
            if self._token.is_given_up():  # The guard has left, so nobody will catch this.
                attach_or_log([error], None)
            raise
        self._has_ended = True

    @contextmanager
    def _giving_up(self) -> Iterator[None]:
        """Around the guard: if that leaves before the work has ended, give the work up."""
        try:
            yield
        finally:
            if not self._has_ended:
                self._token.give_up()


class _Pulls:
    """A stream that may be closed while a thread is stuck in it. That thread then closes it."""

    def __init__(self, chunks: Iterator[Value]) -> None:
        self._chunks = chunks
        self._is_busy = Lock()
        self._is_closed = False

    def next(self) -> Value:
        try:
            with self._is_busy:
                return next(self._chunks, EXHAUSTED)
        finally:
            # `close` may have come during the pull, and have left the closing to us.
            if self._is_closed:
                self.close()

    def close(self) -> None:
        self._is_closed = True
        if self._is_busy.acquire(blocking=False):
            try:
                close(self._chunks)
            finally:
                self._is_busy.release()
