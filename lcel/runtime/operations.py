"""Operations: the closures that do a Runnable's work, and how to derive one from another."""

from __future__ import annotations

from collections.abc import (
    AsyncIterator,
    Awaitable,
    Callable,
    Iterable,
    Iterator,
    Mapping,
    Sequence,
)
from functools import partial
from typing import Any, Final, NamedTuple, NoReturn, Protocol, TypeAlias

from lcel.base.callbacks import as_manager, having
from lcel.base.chunks import IgnoredAddErrors, agather, gather
from lcel.base.config import Scope
from lcel.base.frozen import ReadOnlyDict
from lcel.concurrency.cancel import stop_if_cancelled
from lcel.concurrency.offload import in_thread, transform_in_thread
from lcel.concurrency.outcomes import Outcome
from lcel.concurrency.streams import ATapChunks, BufferedStream, closed, tap_chunks

Value: TypeAlias = Any
"""Types are checked where steps are joined. To the runtime a value is opaque."""

Keywords: TypeAlias = Mapping[str, Value]
NO_KEYWORDS: Final[Keywords] = ReadOnlyDict()

Invoke: TypeAlias = Callable[[Value, Scope, Keywords], Value]
AInvoke: TypeAlias = Callable[[Value, Scope, Keywords], Awaitable[Value]]
Transform: TypeAlias = Callable[[Iterator[Value], Scope, Keywords], Iterator[Value]]
ATransform: TypeAlias = Callable[[AsyncIterator[Value], Scope, Keywords], AsyncIterator[Value]]
Batch: TypeAlias = Callable[[Sequence[Value], Sequence[Scope], Keywords], list[Outcome]]
ABatch: TypeAlias = Callable[[Sequence[Value], Sequence[Scope], Keywords], Awaitable[list[Outcome]]]


class Operations(NamedTuple):
    """What a step does in each mode, and what its neighbours need to know about it."""

    invoke: Invoke
    ainvoke: AInvoke
    transform: Transform
    atransform: ATransform

    batch: Batch | None = None
    """Set only where a step inside wants all inputs in one call. Else a batch is a fan-out."""
    abatch: ABatch | None = None

    needs_thread: bool = False
    """Its async forms need a thread."""
    needs_whole_input: bool = False
    """It needs all of its input before it can start."""
    may_pull_elsewhere: bool = True
    """It may pull its input from another context or thread than the one it is pulled in.

    Taking this for true of every step made streams 2 to 3 times slower.
    """
    async_only: str | None = None
    """The name of a step that is sure to run and has no sync form."""
    function: Callable[..., Value] | None = None
    """The plain function that it merely calls, so that neighbours can fuse."""
    label: str = ""
    """What the note on an error calls it, as a part of the step around it."""


def inherit_traits(inner: Sequence[Operations], operations: Operations) -> Operations:
    """`operations`, which always run all of `inner`, with the traits that follow from that."""
    if any(each.needs_thread for each in inner):
        operations = operations._replace(needs_thread=True)
    for each in inner:
        if each.async_only:
            return async_only(each.async_only, operations)
    return operations


def async_only(name: str, operations: Operations) -> Operations:
    """`operations`, with sync forms that refuse before any step runs, retries or falls back."""

    def refuse(*_: object) -> NoReturn:
        raise TypeError(
            f"{name} is async, so it cannot run under invoke, batch or stream. Await ainvoke, "
            "abatch or astream instead, or give it a sync twin: RunnableLambda(func, afunc)."
        )

    return operations._replace(invoke=refuse, transform=refuse, batch=None, async_only=name)


def paired(sync: Operations | None, twin: Operations | None, name: str) -> Operations:
    """The sync forms of `sync` and the async forms of `twin`, where one of them may be missing."""
    if twin is None:
        assert sync is not None
        return sync
    if sync is None:
        return async_only(name, twin)
    return twin._replace(invoke=sync.invoke, transform=sync.transform)


# From values to streams.


def streaming(invoke: Invoke) -> Transform:
    """The `transform` of a step that cannot stream: it reads all its input, and gives one chunk."""

    def transform(chunks: Iterator[Value], scope: Scope, kwargs: Keywords) -> Iterator[Value]:
        yield invoke(gather(chunks), scope, kwargs)

    return transform


def astreaming(ainvoke: AInvoke) -> ATransform:
    async def atransform(
        chunks: AsyncIterator[Value], scope: Scope, kwargs: Keywords
    ) -> AsyncIterator[Value]:
        yield await ainvoke(await agather(chunks), scope, kwargs)

    return atransform


def from_values(invoke: Invoke, ainvoke: AInvoke) -> Operations:
    """A step that takes its whole input and gives one chunk."""
    return Operations(
        invoke, ainvoke, streaming(invoke), astreaming(ainvoke), needs_whole_input=True
    )


def instant(invoke: Invoke) -> Operations:
    """`from_values` for work so quick that it may run on the event loop."""

    async def ainvoke(value: Value, scope: Scope, kwargs: Keywords) -> Value:
        return invoke(value, scope, kwargs)

    return from_values(invoke, ainvoke)


def chunk_by_chunk(convert: Callable[[Value], Value]) -> Operations:
    """A quick step that treats each chunk as it does a whole value."""

    def transform(chunks: Iterator[Value], scope: Scope, kwargs: Keywords) -> Iterator[Value]:
        for chunk in chunks:
            yield convert(chunk)

    async def atransform(
        chunks: AsyncIterator[Value], scope: Scope, kwargs: Keywords
    ) -> AsyncIterator[Value]:
        async for chunk in chunks:
            yield convert(chunk)

    step = instant(lambda value, scope, kwargs: convert(value))
    return Operations(step.invoke, step.ainvoke, transform, atransform, may_pull_elsewhere=False)


class Reader(Protocol):
    """The state of one stream. Each method gives the chunks that are now due."""

    def add(self, chunk: Value, /) -> Iterable[Value]: ...
    def finish(self) -> Iterable[Value]: ...


def reading(convert: Callable[[Value], Value], new_reader: Callable[[], Reader]) -> Operations:
    """A quick step that gives a whole value to `convert`, and a stream to a reader of its own."""

    def transform(chunks: Iterator[Value], scope: Scope, kwargs: Keywords) -> Iterator[Value]:
        reader = new_reader()
        for chunk in chunks:
            yield from reader.add(chunk)
        yield from reader.finish()

    async def atransform(
        chunks: AsyncIterator[Value], scope: Scope, kwargs: Keywords
    ) -> AsyncIterator[Value]:
        reader = new_reader()
        async for chunk in chunks:
            for output in reader.add(chunk):
                yield output
        for output in reader.finish():
            yield output

    return chunk_by_chunk(convert)._replace(transform=transform, atransform=atransform)


# From streams to values.


def invoking(transform: Transform, ignored: IgnoredAddErrors = TypeError) -> Invoke:
    """The `invoke` of a step that only streams: its chunks, added up."""

    def invoke(value: Value, scope: Scope, kwargs: Keywords) -> Value:
        with closed(transform(iter((value,)), scope, kwargs)) as chunks:
            hear = _hidden_chunk_listener(scope)
            return gather(tap_chunks(chunks, hear) if hear else chunks, ignored)

    return invoke


def ainvoking(atransform: ATransform, ignored: IgnoredAddErrors = TypeError) -> AInvoke:
    async def ainvoke(value: Value, scope: Scope, kwargs: Keywords) -> Value:
        async with closed(atransform(BufferedStream((value,)), scope, kwargs)) as chunks:
            hear = _hidden_chunk_listener(scope)
            return await agather(ATapChunks(chunks, hear) if hear else chunks, ignored)

    return ainvoke


def _hidden_chunk_listener(scope: Scope) -> Callable[[Value], object] | None:
    """What shows the handlers a chunk that no caller will see, or None if none wants it."""
    manager = as_manager(scope.get("callbacks"))
    listeners = having("on_hidden_chunk", manager.handlers)

    def show(chunk: Value) -> None:
        for listener in listeners:
            listener.on_hidden_chunk(manager.current_run, chunk)

    return show if listeners else None


def from_streams(
    transform: Transform, atransform: ATransform | None, ignored: IgnoredAddErrors = TypeError
) -> Operations:
    """A step that streams. Without an `atransform`, its async forms run on threads."""
    if atransform is not None:
        return Operations(
            invoking(transform, ignored), ainvoking(atransform, ignored), transform, atransform
        )

    # `ainvoke` reads the whole stream on one thread, which must stop once its caller has left.
    def until_cancelled(*args: Any) -> Iterator[Value]:
        with closed(transform(*args)) as chunks:
            for chunk in chunks:
                yield chunk
                stop_if_cancelled()

    invoke = invoking(until_cancelled, ignored)

    def on_threads(
        chunks: AsyncIterator[Value], scope: Scope, kwargs: Keywords
    ) -> AsyncIterator[Value]:
        return transform_in_thread(lambda inputs: transform(inputs, scope, kwargs), chunks)

    return Operations(invoke, partial(in_thread, invoke), transform, on_threads, needs_thread=True)
