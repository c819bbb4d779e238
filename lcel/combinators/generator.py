"""A generator function as a step that streams in and out."""

from __future__ import annotations

from collections.abc import AsyncIterable, AsyncIterator, Callable, Iterable, Iterator
from typing import Concatenate, overload

from lcel.combinators.function import FromFunction
from lcel.core.aliases import Input, Output
from lcel.runtime.functions import (
    YIELDS,
    Function,
    calling,
    function_kind,
    name_of,
    not_a_step,
    split_sync_async,
)
from lcel.runtime.operations import Operations, from_streams, paired


class RunnableGenerator(FromFunction[Input, Output]):
    """A step that takes an iterator of chunks and yields chunks. `invoke` adds them up.

    >>> def upper(chunks):
    ...     for chunk in chunks:
    ...         yield chunk.upper()
    >>> list(RunnableGenerator(upper).transform(iter("ab")))
    ['A', 'B']

    With no `atransform`, the async methods pull a sync generator on a thread.
    """

    @overload
    def __init__(
        self,
        transform: Callable[Concatenate[Iterator[Input], ...], Iterable[Output]],
        atransform: Callable[Concatenate[AsyncIterator[Input], ...], AsyncIterable[Output]]
        | None = None,
        *,
        name: str | None = None,
    ) -> None: ...
    @overload
    def __init__(
        self,
        transform: Callable[Concatenate[AsyncIterator[Input], ...], AsyncIterable[Output]],
        *,
        name: str | None = None,
    ) -> None: ...
    def __init__(
        self, transform: Function, atransform: Function | None = None, *, name: str | None = None
    ) -> None:
        if not callable(transform):
            raise not_a_step(transform, "RunnableGenerator needs a generator function")
        if not function_kind(transform) & YIELDS:
            raise TypeError(
                f"RunnableGenerator needs a function that yields, but {transform!r} does not. "
                "For a function that returns its result, use RunnableLambda."
            )
        func, afunc = split_sync_async(transform, atransform, "RunnableGenerator")
        self._freeze(func=func, afunc=afunc, name=name or name_of(transform))

    def _build(self) -> Operations:
        sync = self.func and calling(self.func)
        twin = self.afunc and calling(self.afunc)
        # Nothing is `ignored`: chunks that cannot be added are an error, as in LangChain.
        step = paired(
            sync and from_streams(sync, None, ignored=()),
            twin and from_streams(twin, twin, ignored=()),
            self.get_name(),
        )
        return step._replace(may_pull_elsewhere=False)
