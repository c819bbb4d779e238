"""The `messages` stream mode: the tokens and messages that a node gives."""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterator
from functools import partial
from typing import Any
from uuid import UUID

from lcel.concurrency.cancel import stop_if_cancelled
from lcel.concurrency.streams import ATapChunks, tap_chunks
from lcel.graph.engine.frames import Frame, current_frame
from lcel.graph.model.messages import messages_in
from lcel.graph.model.state import Writes
from lcel.llm.conversions import type_of
from lcel.llm.messages import is_chunk, is_message, text_of
from lcel.observe.run import Run, reply_of
from lcel.observe.tracker import RunTracker


def tell_new_messages(frame: Frame, given: object, writes: Writes) -> None:
    """Stream the messages that a node has written, apart from those that it was `given`."""
    if not any("messages" in buffer.modes for buffer in frame.run.buffers):
        return
    row = given if isinstance(given, dict) else getattr(given, "__dict__", {})
    old = {message.id or id(message) for message in messages_in(row.values())}
    # Tokens that have no id can be known again only by their text.
    texts = [text_of(token.content) for token in frame.tokens.values() if not token.id]
    said = "".join(texts)
    for message in messages_in(value for _, value in writes):
        was_given = (message.id or id(message)) in old
        was_said = bool(texts) and type_of(message) == "ai" and text_of(message.content) in said
        if not (was_given or was_said):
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
        if (frame := current_frame.get()) is None or id(message) in frame.tokens:
            return  # A token is heard again from each run that passes it on.
        frame.tokens[id(message)] = message
        if "nostream" not in run.tags:
            _tell(frame, message, {**run.metadata, "tags": run.tags})

    def on_llm_new_token(self, token: str, *, run_id: UUID, chunk: Any = None, **_: Any) -> None:
        stop_if_cancelled()  # Nothing else stops a model of LangChain's once its reader has left.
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
