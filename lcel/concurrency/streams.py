"""Small tools for streams of chunks.

One rule says who closes a stream: whoever opened it. So a step never closes its input.
"""

from __future__ import annotations

from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator
from itertools import chain
from typing import Any, Final, Generic, TypeVar

from lcel.base.chunks import Chunk, Sum

T = TypeVar("T")

EXHAUSTED: Final[Any] = object()
"""The default for `next`, since any other value, `None` too, can be a chunk."""


def close(chunks: object) -> None:
    if closer := getattr(chunks, "close", None):
        closer()


async def aclose(chunks: Any) -> None:
    if is_open(chunks):
        await chunks.aclose()


def is_open(chunks: object) -> bool:
    """Whether an async stream needs closing. A generator that has ended does not."""
    has_ended = getattr(chunks, "ag_frame", chunks) is None
    return not has_ended and hasattr(chunks, "aclose")


class closed(Generic[T]):
    """`closing` and `aclosing` for any stream, be it a generator or a bare iterator."""

    __slots__ = ("_chunks",)

    def __init__(self, chunks: T) -> None:
        self._chunks = chunks

    def __enter__(self) -> T:
        return self._chunks

    def __exit__(self, *_: object) -> None:
        close(self._chunks)

    async def __aenter__(self) -> T:
        return self._chunks

    async def __aexit__(self, *_: object) -> None:
        await aclose(self._chunks)


class StreamStack(list[Any]):
    """Streams to close, the last first, even if one fails. An `ExitStack` costs five times more."""

    __slots__ = ()

    def close(self) -> None:
        while self:
            try:
                close(self.pop())
            except BaseException:
                self.close()  # From here, so that Python links any later error to this one.
                raise

    async def aclose(self) -> None:
        while self:
            try:
                if is_open(chunks := self.pop()):
                    await chunks.aclose()
            except BaseException:
                await self.aclose()
                raise


class BufferedStream(AsyncIterator[T]):
    """Chunks that are already here, then those of `rest`, as a stream that needs no closing."""

    def __init__(self, chunks: Iterable[T], rest: AsyncIterator[T] | None = None) -> None:
        self.chunks: deque[T] = deque(chunks)
        self.rest: AsyncIterator[T] | None = rest

    def __anext__(self) -> Awaitable[T]:
        if self.chunks or self.rest is None:
            return self._next_buffered()
        return self.rest.__anext__()

    async def _next_buffered(self) -> T:
        if not self.chunks:
            raise StopAsyncIteration
        return self.chunks.popleft()


def prefetch_first(chunks: Iterator[T]) -> Iterator[T]:
    """The same chunks, with the first one already pulled."""
    first = next(chunks, EXHAUSTED)
    return iter(()) if first is EXHAUSTED else chain((first,), chunks)


async def aprefetch_first(chunks: AsyncIterator[T]) -> AsyncIterator[T]:
    first = await anext(chunks, EXHAUSTED)
    return BufferedStream(()) if first is EXHAUSTED else BufferedStream((first,), chunks)


def sum_chunks(chunks: Iterable[Chunk]) -> tuple[Chunk, ...]:
    """The chunks added up into one, or none if there were none."""
    whole = Sum()
    empty = True
    for chunk in chunks:
        whole.add(chunk)
        empty = False
    return () if empty else (whole.total(),)


async def asum_chunks(chunks: AsyncIterator[Chunk]) -> tuple[Chunk, ...]:
    # Most steps are given one whole value, which needs no loop and no sum.
    if type(chunks) is BufferedStream and chunks.rest is None and len(chunks.chunks) == 1:
        return (chunks.chunks.pop(),)
    whole = None
    async for chunk in chunks:
        whole = whole or Sum()
        whole.add(chunk)
    return (whole.total(),) if whole else ()


def tap_chunks(chunks: Iterator[T], note: Callable[[T], object]) -> Iterator[T]:
    """The same chunks, each shown to `note` on its way."""
    for chunk in chunks:
        note(chunk)
        yield chunk


class ATapChunks(AsyncIterator[T]):
    """`tap_chunks` for an async stream. It is no generator, so it needs no closing."""

    def __init__(self, chunks: AsyncIterator[T], note: Callable[[T], object]) -> None:
        self._chunks = chunks
        self._note = note

    async def __anext__(self) -> T:
        chunk = await anext(self._chunks)
        self._note(chunk)
        return chunk


class AMapped(AsyncIterator[T]):
    """`map` for an async stream. It needs no closing."""

    def __init__(self, convert: Callable[[Chunk], T], chunks: AsyncIterator[Chunk]) -> None:
        self._convert = convert
        self._chunks = chunks

    async def __anext__(self) -> T:
        return self._convert(await anext(self._chunks))
