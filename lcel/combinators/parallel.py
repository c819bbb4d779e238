"""Steps side by side."""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterator, Mapping
from contextvars import copy_context

from lcel.base.chunks import AddableDict
from lcel.base.config import Scope
from lcel.base.places import entered
from lcel.combinators.remote import on_executor
from lcel.concurrency.cancel import new_token
from lcel.concurrency.contexts import astream_in_context, stream_in_context
from lcel.concurrency.locations import alocated, located
from lcel.concurrency.sharing import AReplayableStream, ReplayableStream
from lcel.concurrency.streams import closed
from lcel.concurrency.tasks import afan_out, ainterleaved
from lcel.concurrency.threads import fan_out, interleaved
from lcel.core.aliases import AnyStep, Input, Output
from lcel.core.coerce import coerced
from lcel.core.compiled import SerializableStep, part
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
from lcel.runtime.tags import tagged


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

    def _build(self) -> Operations:
        keys = [*self.steps__]
        steps = [*self.steps__.values()]
        count = len(self.steps__)
        tags = [f"map:key:{key}" for key in keys]
        branches = [part(step, tag, f"key {key!r}") for step, tag, key in zip(steps, tags, keys)]
        labels = [branch.label for branch in branches]

        def placed(index: int, scope: Scope) -> Operations:
            if "executor" in scope:
                return tagged(on_executor(steps[index]), tags[index])
            return branches[index]

        def invoke(value: Value, scope: Scope, _: Keywords) -> Value:
            def branch(index: int) -> Value:
                return placed(index, scope).invoke(value, entered(scope, index), NO_KEYWORDS)

            # By default all run at once, so that one branch may wait for another.
            outputs = fan_out(branch, count, limit_of(scope, count), labels.__getitem__)
            return dict(zip(keys, outputs))

        async def ainvoke(value: Value, scope: Scope, _: Keywords) -> Value:
            def branch(index: int) -> Value:
                return placed(index, scope).ainvoke(value, entered(scope, index), NO_KEYWORDS)

            outputs = await afan_out(branch, count, limit_of(scope, count), labels.__getitem__)
            return dict(zip(keys, outputs))

        def transform(chunks: Iterator[Value], scope: Scope, _: Keywords) -> Iterator[Value]:
            def start(index: int, inputs: Iterator[Value]) -> Iterator[Value]:
                stream = branches[index].transform(inputs, entered(scope, index), NO_KEYWORDS)
                return located(stream, labels[index], source.is_sound)

            source = ReplayableStream(chunks)
            token = new_token()
            streams = [
                stream_in_context(token.context(), start, index, source.reader())
                for index in range(count)
            ]
            # Every branch has its reader, so a chunk can go once the slowest has passed it.
            source.release()
            with token, closed(interleaved(streams, limit_of(scope, count), token)) as outputs:
                for index, chunk in outputs:
                    yield AddableDict({keys[index]: chunk})

        async def atransform(
            chunks: AsyncIterator[Value], scope: Scope, _: Keywords
        ) -> AsyncIterator[Value]:
            def start(index: int, inputs: AsyncIterator[Value]) -> AsyncIterator[Value]:
                stream = branches[index].atransform(inputs, entered(scope, index), NO_KEYWORDS)
                return alocated(stream, labels[index], source.is_sound)

            source = AReplayableStream(chunks)
            streams = [
                astream_in_context(copy_context(), start, index, source.reader())
                for index in range(count)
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
