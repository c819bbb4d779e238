"""Watching a graph run: the stream modes, and carrying their chunks to a reader."""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import suppress
from contextvars import copy_context
from functools import partial
from queue import SimpleQueue
from typing import Any, Literal, TypeAlias, get_args
from uuid import UUID

from lcel.graph.messages import messages_in
from lcel.graph.runtime import Frame, current
from lcel.graph.work import Wait
from lcel.llm.messages import is_message
from lcel.observe.follower import Follower
from lcel.observe.run import Run, reply_of
from lcel.runtime.outcomes import errors_of, keep, unwrap
from lcel.runtime.streams import END, ANoted, noted
from lcel.runtime.tasks import Crew
from lcel.runtime.threads import pool

StreamMode: TypeAlias = Literal["values", "updates", "custom", "messages"]
Path: TypeAlias = tuple[str, ...]


class Outbox:
    """What one reader has asked for and not yet read.

    The next superstep waits for the reader. Within one, nodes do not, so no thread ever does.
    """

    def __init__(self, modes: str | Sequence[str], subgraphs: bool, path: Path) -> None:
        self._labelled, self._subgraphs, self._path = not isinstance(modes, str), subgraphs, path
        self.modes = {modes} if isinstance(modes, str) else set(modes)
        if not self.modes or not self.modes <= set(get_args(StreamMode)):
            raise ValueError(f"Got stream_mode={modes!r}. Use any of {get_args(StreamMode)}.")
        self.abandoned = False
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
        is_token = message.type.endswith("Chunk")
        if self.wants("messages", path) and (is_token or message.id not in self._told):
            self._told.update(filter(None, [message.id]))
            self.put("messages", (message, metadata), path)

    def _unread(self) -> Iterator[Any]:
        while not self._chunks.empty():
            yield self._chunks.get()

    def during(self, wait: Wait, *, inline: bool) -> Iterator[Any]:
        """Do `wait`, and yield what is put meanwhile: at once, or if `inline` when it is done."""
        if inline:
            wait.run()
            yield from self._unread()
            return
        job = pool.submit(copy_context().run, wait.run)
        job.add_done_callback(lambda _: self._chunks.put(END))
        try:
            while (chunk := self._chunks.get()) is not END:
                yield chunk
        except BaseException as leaving:
            self.abandoned = True
            keep(errors_of([job.result()]), leaving)
            raise
        unwrap(job.result())

    async def aduring(self, wait: Wait) -> AsyncIterator[Any]:
        import asyncio

        news = asyncio.Event()

        def wake() -> None:
            with suppress(RuntimeError):  # The loop has closed, so nobody is reading.
                crew.loop.call_soon_threadsafe(news.set)

        async with Crew() as crew:
            self._wake = wake
            crew.start(wait.arun)
            crew.tasks[0].add_done_callback(lambda _: news.set())
            while not (crew.tasks[0].done() and self._chunks.empty()):
                await news.wait()
                news.clear()
                for chunk in self._unread():
                    yield chunk


# The `messages` mode.


def tell_new_messages(frame: Frame, given: object, written: Sequence[object]) -> None:
    """Stream the messages that a node has `written`, apart from those that it was `given`."""
    values = given.values() if isinstance(given, dict) else getattr(given, "__dict__", {}).values()
    old = {message.id or id(message) for message in messages_in(values)}
    for message in messages_in(written):
        is_sum_of_tokens = frame.tokens and message.type.endswith("Chunk")
        if (message.id or id(message)) not in old and not is_sum_of_tokens:
            _tell(frame, message, {})


def _tell(frame: Frame, message: object, about: dict[str, Any]) -> None:
    for outbox in frame.run.outboxes:
        outbox.tell(message, {**frame.metadata, **about}, frame.run.path)


class Tokens(Follower):
    """Hears the tokens of models, and of generators that act as models, inside any node."""

    raise_error = True

    def _hear(self, run_id: UUID, message: Any) -> None:
        frame, run = current.get(), self._open.get(run_id)
        if frame is None or run is None or id(message) in frame.tokens:
            return  # A token is heard again from each run that passes it on.
        frame.tokens[id(message)] = message
        if "nostream" not in run.tags:
            _tell(frame, message, {**run.metadata, "tags": run.tags})

    def on_llm_new_token(self, token: str, *, run_id: UUID, chunk: Any = None, **_: Any) -> None:
        self.on_chunk(run_id, getattr(chunk, "message", None))

    def on_chunk(self, run_id: UUID, chunk: Any) -> None:
        if is_message(chunk) and str(chunk.type).endswith("Chunk"):
            self._hear(run_id, chunk)

    def on_llm_end(self, response: Any, *, run_id: UUID, **about: Any) -> object:
        """A model that cannot stream gives its reply in one piece."""
        if (run := self._open.get(run_id)) and run.run_type == "chat_model":
            run.output = response
            self._hear(run_id, reply_of(run))
        return super().on_llm_end(response, run_id=run_id, **about)

    def tap_output_iter(self, run_id: UUID, chunks: Iterator[Any]) -> Iterator[Any]:
        return noted(chunks, partial(self.on_chunk, run_id))

    def tap_output_aiter(self, run_id: UUID, chunks: AsyncIterator[Any]) -> AsyncIterator[Any]:
        return ANoted(chunks, partial(self.on_chunk, run_id))
