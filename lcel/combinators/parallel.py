"""Steps side by side."""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterator, Mapping
from contextvars import copy_context

from lcel.base.chunks import AddableDict
from lcel.base.config import Scope
from lcel.concurrency.contexts import astream_in_context, stream_in_context
from lcel.concurrency.sharing import AReplayableStream, ReplayableStream
from lcel.concurrency.streams import closed
from lcel.concurrency.tasks import afan_out, ainterleaved
from lcel.concurrency.threads import fan_out, interleaved
from lcel.core import fluent
from lcel.core.aliases import AnyStep, Input, Output
from lcel.core.coerce import coerced
from lcel.core.compiled import SerializableStep, operations
from lcel.core.runnable import Runnable
from lcel.core.shapes import FrozenDict, call
from lcel.runtime.batches import limit_of
from lcel.runtime.operations import (
    NO_KEYWORDS,
    Keywords,
    Operations,
    Value,
    inherit_traits,
    instant,
)


class RunnableParallel(SerializableStep[Input, Output]):
    """Give one input to several steps at once, and their outputs back as a dict.

    >>> RunnableParallel(loud=str.upper, size=len).invoke("ab")
    {'loud': 'AB', 'size': 2}

    When a branch fails, async siblings are cancelled and those on threads are waited for.
    A streamed chunk holds one key. Keywords are not passed on to the branches.
    """

    steps__: Mapping[str, Runnable[Input]]

    def __init__(self, steps__: Mapping[str, AnyStep] | None = None, **kwargs: AnyStep) -> None:
        if not isinstance(steps__, Mapping | None):
            raise TypeError(
                f"RunnableParallel needs a name for each step, but got {steps__!r}. "
                "Write RunnableParallel(a=step, b=other) or RunnableParallel({'a': step})."
            )
        steps = FrozenDict({k: coerced(step) for k, step in {**(steps__ or {}), **kwargs}.items()})
        self._freeze(steps.values(), steps__=steps)

    def _default_name(self) -> str:
        return f"RunnableParallel<{','.join(map(str, self.steps__))}>"

    def __repr__(self) -> str:
        return call(type(self).__name__, self.steps__)

    def _build(self, observed: bool) -> Operations:
        keys, steps, count = [*self.steps__], [*self.steps__.values()], len(self.steps__)
        tags = [f"map:key:{key}" for key in keys]
        branches = [operations(step, observed, tag) for step, tag in zip(steps, tags)]

        def placed(index: int, scope: Scope) -> Operations:
            if "executor" in scope:
                return fluent.remote.on_executor(steps[index], observed, tags[index])
            return branches[index]

        def invoke(value: Value, scope: Scope, _: Keywords) -> Value:
            def branch(index: int) -> Value:
                return placed(index, scope).invoke(value, scope, NO_KEYWORDS)

            return dict(zip(keys, fan_out(branch, count, limit_of(scope, count))))

        async def ainvoke(value: Value, scope: Scope, _: Keywords) -> Value:
            def branch(index: int) -> Value:
                return placed(index, scope).ainvoke(value, scope, NO_KEYWORDS)

            return dict(zip(keys, await afan_out(branch, count, limit_of(scope, count))))

        def transform(chunks: Iterator[Value], scope: Scope, _: Keywords) -> Iterator[Value]:
            source = ReplayableStream(chunks)
            streams = [
                stream_in_context(
                    copy_context(), branch.transform, source.reader(), scope, NO_KEYWORDS
                )
                for branch in branches
            ]
            source.release()
            with closed(interleaved(streams, limit_of(scope, count))) as outputs:
                for index, chunk in outputs:
                    yield AddableDict({keys[index]: chunk})

        async def atransform(
            chunks: AsyncIterator[Value], scope: Scope, _: Keywords
        ) -> AsyncIterator[Value]:
            source = AReplayableStream(chunks)
            streams = [
                astream_in_context(
                    copy_context(), branch.atransform, source.reader(), scope, NO_KEYWORDS
                )
                for branch in branches
            ]
            source.release()
            merged = ainterleaved(streams, limit_of(scope, count))
            async with closed(source), closed(merged) as outputs:
                async for index, chunk in outputs:
                    yield AddableDict({keys[index]: chunk})

        if not branches:
            return instant(lambda *_: {})
        whole = all(branch.needs_whole_input for branch in branches)
        return inherit_traits(
            branches, Operations(invoke, ainvoke, transform, atransform, needs_whole_input=whole)
        )


RunnableMap = RunnableParallel
