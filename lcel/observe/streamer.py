"""What events and logs share: streaming a step with a handler that passes on what it hears."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Collection, Iterator, Mapping
from functools import partial
from typing import Any, Generic, TypeAlias, TypeVar
from uuid import UUID

from lcel.base.config import (
    RunnableConfig,
    current_scope,
    exported,
    merged,
    resolve_config,
)
from lcel.concurrency.streams import closed
from lcel.core.runnable import Runnable
from lcel.observe.channel import Channel
from lcel.observe.run import Run
from lcel.observe.tracker import RunTracker

T = TypeVar("T")
Sent: TypeAlias = Awaitable[None] | None

_UNCHUNKED = frozenset({"chat_model", "llm", "prompt", "retriever", "tool"})
"""Models report their chunks as tokens, and the others have nothing to stream."""


class RunStreamer(RunTracker, ABC, Generic[T]):
    """Turns one call's runs and chunks into items for a reader."""

    raise_error = True

    def __init__(self) -> None:
        super().__init__()
        self._channel = Channel[T]()

    @abstractmethod
    def _streamed(self, run: Run, chunk: object, token: str | None = None) -> Sent:
        """The run gives a chunk. A model also gives its text as `token`."""

    def _yielded(self, chunk: object) -> Sent:
        """The step itself gives a chunk, whether or not it has a run."""
        return None

    def read(
        self, step: Runnable, input: object, config: RunnableConfig | None, kwargs: dict[str, Any]
    ) -> AsyncGenerator[T]:
        # `callbacks` in a call's config would replace the inherited ones, so those are named too.
        others = resolve_config(config, current_scope()).get("callbacks", [])
        handlers = exported(merged({"callbacks": others}, {"callbacks": [self]}))
        chunks = step.astream(input, {**(config or {}), **handlers}, **kwargs)
        return self._channel.read(partial(self._drain, chunks))

    async def _drain(self, chunks: AsyncIterator[object]) -> None:
        async with closed(chunks):
            async for chunk in chunks:
                if room := self._yielded(chunk):
                    await room

    def _start(self, kind: str, serialized: Any, input: object, about: dict[str, Any]) -> object:
        self._channel.stop_if_abandoned()
        return super()._start(kind, serialized, input, about)

    def on_llm_new_token(self, token: str, *, run_id: UUID, chunk: Any = None, **_: Any) -> Sent:
        self._channel.stop_if_abandoned()
        if (run := self._open.get(run_id)) is None:
            return None
        return self._streamed(run, getattr(chunk, "message", chunk or token), token)

    def tap_output_iter(self, run_id: UUID, chunks: Iterator[object]) -> Iterator[object]:
        run = self._open.get(run_id)
        return chunks if run is None or run.run_type in _UNCHUNKED else self._tap(run, chunks)

    def _tap(self, run: Run, chunks: Iterator[object]) -> Iterator[object]:
        with closed(chunks):
            for chunk in chunks:
                self._channel.stop_if_abandoned()
                self._streamed(run, chunk)
                yield chunk

    def tap_output_aiter(self, run_id: UUID, chunks: AsyncIterator[Any]) -> AsyncIterator[Any]:
        run = self._open.get(run_id)
        return chunks if run is None or run.run_type in _UNCHUNKED else _ATap(self, run, chunks)


class _ATap:
    """`RunStreamer._tap` for an async stream. It leaves closing to whoever opened that."""

    __slots__ = ("_chunks", "_run", "_streamer")

    def __init__(self, streamer: RunStreamer[Any], run: Run, chunks: AsyncIterator[object]) -> None:
        self._streamer = streamer
        self._run = run
        self._chunks = chunks

    def __aiter__(self) -> _ATap:
        return self

    async def __anext__(self) -> object:
        chunk = await anext(self._chunks)
        if room := self._streamer._streamed(self._run, chunk):
            await room
        return chunk


class Filter:
    """Which runs a reader wants: those that match any `include_*`, and no `exclude_*`."""

    def __init__(self, **lists: Collection[str] | None) -> None:
        self._lists = {key: _names(key, each) for key, each in lists.items() if each is not None}
        self._narrowed = any(key.startswith("include") for key in self._lists)

    def admits(self, name: str, kind: str, tags: Collection[str]) -> bool:
        if not self._lists:
            return True
        facts: Mapping[str, Collection[str]] = {"names": [name], "types": [kind], "tags": tags}
        matched = set()
        for key, listed in self._lists.items():
            verb, fact = key.split("_")  # As in "include_tags".
            if not listed.isdisjoint(facts[fact]):
                matched.add(verb)
        return "exclude" not in matched and ("include" in matched or not self._narrowed)


def _names(key: str, names: Collection[str]) -> frozenset[str]:
    if isinstance(names, str):
        raise TypeError(f"Got {key}={names!r}, but it must be a list. Write {key}=[{names!r}].")
    return frozenset(names)
