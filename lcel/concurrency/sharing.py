"""One input stream with several readers: the branches of a parallel, the attempts of a retry.

Chunks go into a linked list, so each is freed as soon as its last reader has passed it.
"""

from __future__ import annotations

import sys
from collections.abc import AsyncIterator, Iterator
from threading import Lock
from typing import TYPE_CHECKING, Any, TypeAlias

from returns.result import Failure

from lcel.base.chunks import Chunk
from lcel.concurrency.outcomes import attach_or_log, masked_error, unwrap
from lcel.concurrency.streams import EXHAUSTED, BufferedStream
from lcel.concurrency.tasks import stop

if TYPE_CHECKING:
    import asyncio

Cell: TypeAlias = list[Any]
"""Empty until its chunk arrives, then `[chunk, next cell]`. The last chunk is `EXHAUSTED`."""


class _Recording:
    """What the sync and the async form share: the first cell, and how the input ended."""

    def __init__(self) -> None:
        self._failure: Failure[BaseException] | None = None
        self._was_raised = False
        self._start: Cell = []

    def release(self) -> None:
        """There will be no new readers, so stop keeping chunks for them."""
        del self._start

    def is_sound(self) -> bool:
        """Whether the input has not failed, so that an error in a reader is that reader's own."""
        return self._failure is None

    def raise_if_failed(self) -> None:
        """Raise the error that the input ended with, if any. Every reader gets the same one."""
        if self._failure is not None:
            self._was_raised = True
            unwrap(self._failure)


class ReplayableStream(_Recording):
    """A stream that any number of threads can each read from its start."""

    def __init__(self, chunks: Iterator[Chunk]) -> None:
        super().__init__()
        self._chunks = chunks
        self._pulling = Lock()

    def reader(self) -> Iterator[Chunk]:
        return self._read(self._start)

    def _read(self, cell: Cell) -> Iterator[Chunk]:
        while True:
            if not cell:
                self._fill(cell)
            chunk, cell = cell
            if chunk is EXHAUSTED:
                return self.raise_if_failed()
            yield chunk

    def _fill(self, cell: Cell) -> None:
        with self._pulling:
            try:
                if not cell:  # Another reader may have filled it while we waited for the lock.
                    cell += next(self._chunks, EXHAUSTED), []
            except BaseException as error:
                self._failure = Failure(error)
                cell += EXHAUSTED, []


class AReplayableStream(_Recording):
    """A stream that any number of tasks can each read from its start. It must be closed.

    Each pull is a task of its own. A reader that pulled by itself would, when cancelled, end
    the input for all the others.
    """

    def __init__(self, chunks: AsyncIterator[Chunk]) -> None:
        super().__init__()
        self._chunks = chunks
        self._pull: asyncio.Task[None] | None = None
        if isinstance(chunks, BufferedStream) and chunks.rest is None:  # Nothing to wait for.
            for chunk in (EXHAUSTED, *reversed(chunks.chunks)):
                self._start = [chunk, self._start]

    def reader(self) -> AsyncIterator[Chunk]:
        return _AReader(self, self._start)

    async def aclose(self) -> None:
        try:
            await stop([self._pull] if self._pull else [])
        finally:
            if self._failure is not None and not self._was_raised:  # No reader got that far.
                attach_or_log(masked_error(self._failure.failure()), sys.exception())

    async def wait_for(self, cell: Cell) -> None:
        import asyncio

        if self._pull is None or self._pull.done():
            self._pull = asyncio.create_task(self._fill(cell))
        await asyncio.shield(self._pull)

    async def _fill(self, cell: Cell) -> None:
        try:
            cell += await anext(self._chunks, EXHAUSTED), []
        except BaseException as error:
            self._failure = Failure(error)
            cell += EXHAUSTED, []


class _AReader(AsyncIterator[Chunk]):
    def __init__(self, source: AReplayableStream, cell: Cell) -> None:
        self._source = source
        self._cell = cell

    async def __anext__(self) -> Chunk:
        while not self._cell:
            await self._source.wait_for(self._cell)
        chunk, following = self._cell
        if chunk is EXHAUSTED:
            self._source.raise_if_failed()
            raise StopAsyncIteration
        self._cell = following
        return chunk
