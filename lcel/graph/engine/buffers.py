"""Watching a graph run: the stream modes, and carrying their chunks to a reader."""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from queue import SimpleQueue
from typing import Any, Literal, TypeAlias, get_args

from lcel.concurrency.cancel import new_token
from lcel.concurrency.effects import Effect
from lcel.concurrency.outcomes import attach_or_log, errors_of, unwrap
from lcel.concurrency.pool import pool
from lcel.concurrency.streams import EXHAUSTED
from lcel.concurrency.tasks import Nursery
from lcel.llm.messages import is_chunk

StreamMode: TypeAlias = Literal["values", "updates", "custom", "messages"]
GraphPath: TypeAlias = tuple[str, ...]


class StreamBuffer:
    """What one reader has asked for and not yet read.

    The next superstep waits for the reader. Within one, nodes do not, so no thread ever does.
    """

    def __init__(self, modes: str | Sequence[str], subgraphs: bool) -> None:
        self._labelled = not isinstance(modes, str)
        self._subgraphs = subgraphs
        self.path: GraphPath = ()
        """The path of the graph which is being read."""
        self.modes: set[str] = {modes} if isinstance(modes, str) else set(modes)
        if not self.modes or not self.modes <= set(get_args(StreamMode)):
            raise ValueError(f"Got stream_mode={modes!r}. Use any of {get_args(StreamMode)}.")
        self.is_plain_values: bool = modes == "values" and not subgraphs
        self._is_quiet = True
        """Whether nothing can be put during the next wait that could not be read after it."""
        self._chunks: SimpleQueue[Any] = SimpleQueue()
        self._wake: Callable[[], object] = lambda: None
        self._told: set[str] = set()

    def wants(self, mode: str, path: GraphPath) -> bool:
        return mode in self.modes and (self._subgraphs or path == self.path)

    def put(self, mode: str, chunk: object, path: GraphPath) -> None:
        if not self.wants(mode, path):
            return
        labels: list[object] = []
        if self._subgraphs:
            labels.append(path)
        if self._labelled:
            labels.append(mode)
        self._chunks.put((*labels, chunk) if labels else chunk)
        self._wake()

    def tell(self, message: Any, metadata: dict[str, Any], path: GraphPath) -> None:
        """Put a token, or a whole message unless the reader has already had it."""
        if self.wants("messages", path) and (is_chunk(message) or message.id not in self._told):
            if message.id:
                self._told.add(message.id)
            self.put("messages", (message, metadata), path)

    @contextmanager
    def expecting(self, tasks: int) -> Iterator[None]:
        """Around running `tasks`. Unless they can speak before they end, no thread is needed."""
        from_inside = self._subgraphs or not self.modes.isdisjoint(("custom", "messages"))
        self._is_quiet = tasks == 1 and not from_inside
        yield
        self._is_quiet = True

    def _unread(self) -> Iterator[Any]:
        while not self._chunks.empty():
            yield self._chunks.get()

    def during(self, wait: Effect[object]) -> Iterator[Any]:
        """Do `wait`, and yield what is put meanwhile. A reader who leaves waits for begun steps."""
        if self._is_quiet:
            wait.run()
            yield from self._unread()
            return
        with new_token() as token:
            job = pool.submit(token.context().run, wait.run)
            job.add_done_callback(lambda _: self._chunks.put(EXHAUSTED))
            try:
                while (chunk := self._chunks.get()) is not EXHAUSTED:
                    yield chunk
            except BaseException as leaving:
                token.cancel()
                attach_or_log(errors_of([job.result()]), leaving)
                raise
        unwrap(job.result())

    async def aduring(self, wait: Effect[object]) -> AsyncIterator[Any]:
        """A reader who leaves cancels `wait`."""
        import asyncio

        if self._is_quiet:
            await wait.arun()
            for chunk in self._unread():
                yield chunk
            return
        news = asyncio.Event()

        def wake() -> None:
            with suppress(RuntimeError):  # The loop has closed, so nobody is reading.
                nursery.loop.call_soon_threadsafe(news.set)

        async with Nursery() as nursery:
            self._wake = wake
            nursery.start(wait.arun)
            nursery.tasks[0].add_done_callback(lambda _: news.set())
            while not (nursery.tasks[0].done() and self._chunks.empty()):
                await news.wait()
                news.clear()
                for chunk in self._unread():
                    yield chunk
