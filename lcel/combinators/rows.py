"""Passing a value through, and adding or picking the keys of a dict."""

from __future__ import annotations

import reprlib
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from lcel.base.chunks import AddableDict, Snapshot, Sum, snapshot
from lcel.base.config import Scope
from lcel.base.frozen import ReadOnlyList
from lcel.base.rows import is_row
from lcel.combinators.parallel import RunnableParallel
from lcel.concurrency.offload import in_thread
from lcel.concurrency.streams import ATapChunks, BufferedStream, closed, tap_chunks
from lcel.core.aliases import T0, AnyStep, Input, Output
from lcel.core.compiled import SerializableStep, operations
from lcel.core.runnable import Runnable
from lcel.runtime.functions import Function, calling, split_sync_async
from lcel.runtime.operations import (
    AInvoke,
    Invoke,
    Keywords,
    Operations,
    Value,
    chunk_by_chunk,
    inherit_traits,
    paired,
    reading,
)


class RunnablePassthrough(SerializableStep[T0, T0]):
    """Give the input back, chunk by chunk. `func` is shown the whole of it, for its side effect.

    >>> RunnablePassthrough(print).invoke("seen")
    seen
    'seen'
    """

    func: Function | None
    afunc: Function | None
    input_type: object

    def __init__(
        self,
        func: Function | None = None,
        afunc: Function | None = None,
        *,
        input_type: object = None,
        name: str | None = None,
    ) -> None:
        func, afunc = split_sync_async(func, afunc, "RunnablePassthrough")
        self._freeze(func=func, afunc=afunc, input_type=input_type, name=name)

    def _build(self) -> Operations:
        if self.func is None and self.afunc is None:
            return chunk_by_chunk(lambda value: value)
        sync = self.func and calling(self.func)
        twin = self.afunc and calling(self.afunc)
        return paired(
            sync and _tap(sync, partial(in_thread, sync))._replace(needs_thread=True),
            twin and _tap(twin, twin),
            f"The function of {self.get_name()}",
        )

    if TYPE_CHECKING:

        @classmethod
        def assign(cls, **kwargs: AnyStep) -> RunnableAssign[Any, Any]:
            """A step that adds keys to a dict, each computed from that dict."""

    else:

        class _Assign:
            """A `classmethod` that, on an instance with a function, does not drop the function."""

            def __get__(self, step, kind):
                if step is not None and (step.func or step.afunc):
                    return partial(Runnable.assign, step)
                return lambda **kwargs: RunnableAssign(kwargs)

        assign = _Assign()


def _tap(effect: Invoke, aeffect: AInvoke) -> Operations:
    """Pass the input on, and call `effect` with it unless its stream fails or is cut short."""

    def invoke(value: Value, scope: Scope, kwargs: Keywords) -> Value:
        effect(value, scope, kwargs)
        return value

    async def ainvoke(value: Value, scope: Scope, kwargs: Keywords) -> Value:
        await aeffect(value, scope, kwargs)
        return value

    def transform(chunks: Iterator[Value], scope: Scope, kwargs: Keywords) -> Iterator[Value]:
        whole = Sum()
        yield from tap_chunks(chunks, whole.add)
        effect(whole.total(), scope, kwargs)

    async def atransform(
        chunks: AsyncIterator[Value], scope: Scope, kwargs: Keywords
    ) -> AsyncIterator[Value]:
        whole = Sum()
        async for chunk in ATapChunks(chunks, whole.add):
            yield chunk
        await aeffect(whole.total(), scope, kwargs)

    return Operations(invoke, ainvoke, transform, atransform, may_pull_elsewhere=False)


class RunnableAssign(SerializableStep[Input, Output]):
    """Add the outputs of `mapper` to a copy of the input dict. A new key replaces an old one.

    >>> RunnablePassthrough.assign(size=lambda row: len(row["word"])).invoke({"word": "fig"})
    {'word': 'fig', 'size': 3}

    A stream gives the input's chunks first, and then those of the new keys.
    """

    mapper: RunnableParallel

    def __init__(
        self, mapper: RunnableParallel | Mapping[str, AnyStep], *, name: str | None = None
    ) -> None:
        # By attribute and not by class, so that LangChain's `RunnableParallel` will do.
        if isinstance(mapper, Mapping) or not hasattr(mapper, "steps__"):
            mapper = RunnableParallel(mapper)
        self._freeze([mapper], mapper=mapper, name=name)

    def _default_name(self) -> str:
        return f"RunnableAssign<{','.join(self.mapper.steps__)}>"

    def _build(self) -> Operations:
        mapper = operations(self.mapper)
        new_keys = self.mapper.steps__
        name = self.get_name()

        def invoke(value: Value, scope: Scope, kwargs: Keywords) -> Value:
            return {**_row(value, name), **mapper.invoke(value, scope, kwargs)}

        async def ainvoke(value: Value, scope: Scope, kwargs: Keywords) -> Value:
            return {**_row(value, name), **await mapper.ainvoke(value, scope, kwargs)}

        def kept(chunk: Value) -> Value:
            # Without the keys that are assigned, or their old and new values would be added up.
            row = AddableDict({k: v for k, v in _row(chunk, name).items() if k not in new_keys})
            return snapshot(row) if isinstance(chunk, Snapshot) else row

        def transform(chunks: Iterator[Value], scope: Scope, kwargs: Keywords) -> Iterator[Value]:
            inputs: list[Value] = []
            yield from filter(None, map(kept, tap_chunks(chunks, inputs.append)))
            yield from mapper.transform(iter(inputs), scope, kwargs)

        async def atransform(
            chunks: AsyncIterator[Value], scope: Scope, kwargs: Keywords
        ) -> AsyncIterator[Value]:
            inputs: list[Value] = []
            async for chunk in ATapChunks(chunks, inputs.append):
                if row := kept(chunk):
                    yield row
            async with closed(mapper.atransform(BufferedStream(inputs), scope, kwargs)) as outputs:
                async for chunk in outputs:
                    yield chunk

        return inherit_traits(
            [mapper], Operations(invoke, ainvoke, transform, atransform, may_pull_elsewhere=False)
        )


class RunnablePick(SerializableStep[Input, Output]):
    """Give one key's value, or for a list of keys a dict of those present. With none: `None`.

    >>> RunnablePick(["a", "z"]).invoke({"a": 1, "b": 2})
    {'a': 1}
    """

    keys: str | list[str]

    def __init__(self, keys: str | Sequence[str], *, name: str | None = None) -> None:
        if not isinstance(keys, str | list | tuple):
            raise TypeError(f"pick needs a key or a list of keys, but got {keys!r}.")
        self._freeze(keys=keys if isinstance(keys, str) else ReadOnlyList(keys), name=name)

    def _default_name(self) -> str:
        return f"RunnablePick<{self.keys if isinstance(self.keys, str) else ','.join(self.keys)}>"

    def _build(self) -> Operations:
        keys = self.keys
        name = self.get_name()

        def pick(value: Value) -> Value:
            row = _row(value, name)
            if isinstance(keys, str):
                return row.get(keys)
            return AddableDict({key: row[key] for key in keys if key in row}) or None

        return reading(pick, partial(_Picking, pick))


class _Picking:
    """What is picked from a snapshot is one too. A number cannot be, so it waits for the end."""

    def __init__(self, pick: Callable[[Value], Value]) -> None:
        self._pick = pick
        self._waiting = list[Value]()

    def add(self, chunk: Value) -> list[Value]:
        picked = self._pick(chunk)
        if picked is None:  # Most often the chunk is another branch's.
            return []
        if not isinstance(chunk, Snapshot):
            return [picked]
        picked = snapshot(picked)
        if isinstance(picked, Snapshot):
            return [picked]
        self._waiting = [picked]
        return []

    def finish(self) -> list[Value]:
        return self._waiting


def _row(value: Value, name: str) -> Mapping[str, Value]:
    if is_row(value):
        return value
    raise ValueError(
        f"{name} needs a dict, but got {reprlib.repr(value)} ({type(value).__name__}). "
        "Put a step before it that makes one, such as {'input': RunnablePassthrough()}."
    )
