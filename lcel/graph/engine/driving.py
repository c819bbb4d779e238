"""A run as a step's operations: called or streamed, sync or async, and always ended."""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack

from lcel.base.chunks import agather, gather
from lcel.base.config import Scope
from lcel.concurrency.effects import adrive, drive
from lcel.concurrency.streams import BufferedStream, closed
from lcel.graph.engine.run import GraphRun
from lcel.graph.engine.seats import seating
from lcel.runtime.dispatch import CallbackEvent, RunKind
from lcel.runtime.operations import Keywords, Operations, Value, from_values


def driving(run: GraphRun) -> Operations:
    """The operations that carry out `run`, which can be done once."""
    buffer = run.buffer

    def invoke(value: Value, scope: Scope, kwargs: Keywords) -> Value:
        run.state.is_sync = True
        with _Ending(run):
            return drive(run.work(value, scope))

    async def ainvoke(value: Value, scope: Scope, kwargs: Keywords) -> Value:
        async with _Ending(run):
            return await adrive(run.work(value, scope))

    if buffer is None:
        return from_values(invoke, ainvoke)

    def transform(chunks: Iterator[Value], scope: Scope, kwargs: Keywords) -> Iterator[Value]:
        with _Ending(run):
            for wait in run.work(gather(chunks), scope):
                yield from buffer.during(wait)

    async def atransform(
        chunks: AsyncIterator[Value], scope: Scope, kwargs: Keywords
    ) -> AsyncIterator[Value]:
        async with _Ending(run):
            for wait in run.work(await agather(chunks), scope):
                async with closed(buffer.aduring(wait)) as progress:
                    async for chunk in progress:
                        yield chunk

    # `invoke(stream_mode=...)` gives the list of chunks, but for "values" only the last.

    def collect(value: Value, scope: Scope, kwargs: Keywords) -> Value:
        progress = list(transform(iter((value,)), scope, kwargs))
        return run.output if buffer.is_plain_values else progress

    async def acollect(value: Value, scope: Scope, kwargs: Keywords) -> Value:
        progress = [chunk async for chunk in atransform(BufferedStream((value,)), scope, kwargs)]
        return run.output if buffer.is_plain_values else progress

    return Operations(collect, acollect, transform, atransform, needs_whole_input=True)


class _Ending:
    """Around a run, which writes nothing once the block is left."""

    def __init__(self, run: GraphRun) -> None:
        self._run = run

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, *_: object) -> None:
        # The garbage collector may close a stream while its thread has the saver's locks.
        if wait := self._run.end(may_block=kind is not GeneratorExit):
            wait.run()

    async def __aenter__(self) -> None:
        self._on_the_loop = ExitStack()
        if self._run.state.root.thread.saver is not None:  # Nothing else is ever resumed.
            self._on_the_loop.enter_context(seating())

    async def __aexit__(self, *_: object) -> None:
        self._on_the_loop.close()
        if wait := self._run.end():
            await wait.arun()


class GraphRunKind(RunKind):
    """However it is streamed, a graph's run ends with its output."""

    def __init__(self, run: GraphRun) -> None:
        super().__init__()
        self._run = run

    def end(self, output: Value) -> CallbackEvent:
        return super().end(self._run.output)
