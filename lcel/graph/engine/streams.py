"""Watching a graph run: the stream modes, and carrying their chunks to a reader."""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import copy_context
from functools import partial
from queue import SimpleQueue
from typing import Any, Literal, TypeAlias, get_args
from uuid import UUID

from lcel.concurrency.effects import Effect
from lcel.concurrency.outcomes import attach_or_log, errors_of, unwrap
from lcel.concurrency.streams import END, ATapChunks, tap_chunks
from lcel.concurrency.tasks import Nursery
from lcel.concurrency.threads import pool
from lcel.graph.engine.runtime import Frame, current
from lcel.graph.model.messages import messages_in
from lcel.graph.model.state import Writes
from lcel.llm.conversions import type_of
from lcel.llm.messages import is_chunk, is_message, text_of
from lcel.observe.run import Run, reply_of
from lcel.observe.tracker import RunTracker

StreamMode: TypeAlias = Literal["values", "updates", "custom", "messages"]
Path: TypeAlias = tuple[str, ...]


class StreamBuffer:
    """What one reader has asked for and not yet read.

    The next superstep waits for the reader. Within one, nodes do not, so no thread ever does.
    """

    def __init__(self, modes: str | Sequence[str], subgraphs: bool, path: Path) -> None:
        self._labelled, self._subgraphs, self._path = not isinstance(modes, str), subgraphs, path
        self.modes = {modes} if isinstance(modes, str) else set(modes)
        if not self.modes or not self.modes <= set(get_args(StreamMode)):
            raise ValueError(f"Got stream_mode={modes!r}. Use any of {get_args(StreamMode)}.")
        self.is_plain_values = modes == "values" and not subgraphs
        self.abandoned, self._is_quiet = False, True
        self._chunks: SimpleQueue[Any] = SimpleQueue()
        self._wake: Callable[[], object] = lambda: None
        self._told: set[str] = set()

    def wants(self, mode: str, path: Path) -> bool:
        return mode in self.modes and (self._subgraphs or path == self._path)

    def put(self, mode: str, chunk: object, path: Path) -> None:
        if self.wants(mode, path):
            labels = (path,) * self._subgraphs + (mode,) * self._labelled
            self._chunks.put((*labels, chunk) if labels else chunk)
            self._wake()

    def tell(self, message: Any, metadata: dict[str, Any], path: Path) -> None:
        """Put a token, or a whole message unless the reader has already had it."""
        if self.wants("messages", path) and (is_chunk(message) or message.id not in self._told):
            self._told.update(filter(None, [message.id]))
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

    def during(self, wait: Effect) -> Iterator[Any]:
        """Do `wait`, and yield what is put meanwhile. A reader who leaves waits for it to end."""
        function, _, args = wait
        if self._is_quiet:
            function(*args)
            yield from self._unread()
            return
        job = pool.submit(copy_context().run, function, *args)
        job.add_done_callback(lambda _: self._chunks.put(END))
        try:
            while (chunk := self._chunks.get()) is not END:
                yield chunk
        except BaseException as leaving:
            self.abandoned = True
            attach_or_log(errors_of([job.result()]), leaving)
            raise
        unwrap(job.result())

    async def aduring(self, wait: Effect) -> AsyncIterator[Any]:
        """A reader who leaves cancels `wait`."""
        import asyncio

        _, twin, args = wait
        if self._is_quiet:
            await twin(*args)
            for chunk in self._unread():
                yield chunk
            return
        news = asyncio.Event()

        def wake() -> None:
            with suppress(RuntimeError):  # The loop has closed, so nobody is reading.
                nursery.loop.call_soon_threadsafe(news.set)

        async with Nursery() as nursery:
            self._wake = wake
            nursery.start(twin, *args)
            nursery.tasks[0].add_done_callback(lambda _: news.set())
            while not (nursery.tasks[0].done() and self._chunks.empty()):
                await news.wait()
                news.clear()
                for chunk in self._unread():
                    yield chunk


# The `messages` mode.


def tell_new_messages(frame: Frame, given: object, writes: Writes) -> None:
    """Stream the messages that a node has written, apart from those that it was `given`."""
    if not any("messages" in buffer.modes for buffer in frame.run.buffers):
        return
    values = given.values() if isinstance(given, dict) else getattr(given, "__dict__", {}).values()
    old = {message.id or id(message) for message in messages_in(values)}
    # Tokens that have no id can be known again only by their text.
    output = [text_of(token.content) for token in frame.tokens.values() if not token.id]
    for message in messages_in(value for _, value in writes):
        was_said = (
            output and type_of(message) == "ai" and text_of(message.content) in "".join(output)
        )
        if (message.id or id(message)) not in old and not was_said:
            _tell(frame, message, {})


def _tell(frame: Frame, message: object, about: dict[str, Any]) -> None:
    for buffer in frame.run.buffers:
        buffer.tell(message, {**frame.metadata, **about}, frame.run.thread.path)


class Tokens(RunTracker):
    """Hears the tokens of models, and of generators that act as models, inside any node."""

    raise_error = True

    def __init__(self) -> None:
        super().__init__()
        self._streaming: set[UUID] = set()

    def _hear(self, run: Run, message: object) -> None:
        if (frame := current.get()) is None or id(message) in frame.tokens:
            return  # A token is heard again from each run that passes it on.
        frame.tokens[id(message)] = message
        if "nostream" not in run.tags:
            _tell(frame, message, {**run.metadata, "tags": run.tags})

    def on_llm_new_token(self, token: str, *, run_id: UUID, chunk: Any = None, **_: Any) -> None:
        self._streaming.add(run_id)
        self.on_hidden_chunk(run_id, getattr(chunk, "message", None))

    def on_hidden_chunk(self, run_id: UUID, chunk: Any) -> None:
        if is_message(chunk) and is_chunk(chunk) and run_id in self._open:
            self._hear(self._open[run_id], chunk)

    def _ended(self, run: Run) -> None:
        """A model that cannot stream gives its reply in one piece."""
        if run.run_type == "chat_model" and run.output and run.id not in self._streaming:
            self._hear(run, reply_of(run))

    def tap_output_iter(self, run_id: UUID, chunks: Iterator[Any]) -> Iterator[Any]:
        return tap_chunks(chunks, partial(self.on_hidden_chunk, run_id))

    def tap_output_aiter(self, run_id: UUID, chunks: AsyncIterator[Any]) -> AsyncIterator[Any]:
        return ATapChunks(chunks, partial(self.on_hidden_chunk, run_id))
