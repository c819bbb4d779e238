"""Plans decide what runs next; one driver for each mode does the running.

A plan is a generator. It yields requests, is sent the outcome of each, and returns the outcome
of the whole step. It does no I/O, so the same plan serves every mode, and a test needs no clock.
"""

from __future__ import annotations

import time
from collections.abc import AsyncIterator, Callable, Generator, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

from returns.result import Failure, Success

from lcel.base.chunks import agather, gather
from lcel.base.config import Scope
from lcel.concurrency.outcomes import Outcome, PendingOutcomes, aattempt, attempt, unwrap
from lcel.concurrency.sharing import AReplayableStream, ReplayableStream
from lcel.concurrency.streams import (
    BufferedStream,
    StreamStack,
    aprefetch_first,
    closed,
    prefetch_first,
)
from lcel.runtime.batches import Call, arun_calls, run_calls
from lcel.runtime.operations import NO_KEYWORDS, Keywords, Operations, Value


class Attempt:
    """Run `step` for the plan's output, with the call's keywords.

    In a stream it has succeeded once its first chunk arrives or it ends empty. The success then
    holds the open stream, so a plan must return it as it is.
    """

    __slots__ = ("step", "value")

    def __init__(self, step: Operations, value: Value) -> None:
        self.step, self.value = step, value

    def call(self, scope: Scope, kwargs: Keywords) -> Call:
        return Call(self.step, self.value, scope, kwargs)

    def run(self, scope: Scope, kwargs: Keywords) -> Outcome:
        try:
            return Success(self.step.invoke(self.value, scope, kwargs))
        except Exception as error:
            return Failure(error)

    async def arun(self, scope: Scope, kwargs: Keywords) -> Outcome:
        return await aattempt(self.step.ainvoke, self.value, scope, kwargs)


class Evaluate(Attempt):
    """Run `step`, without the keywords, for a whole value that the plan wants to see."""

    __slots__ = ()

    def call(self, scope: Scope, kwargs: Keywords) -> Call:
        return super().call(scope, NO_KEYWORDS)

    def run(self, scope: Scope, kwargs: Keywords) -> Outcome:
        return super().run(scope, NO_KEYWORDS)

    async def arun(self, scope: Scope, kwargs: Keywords) -> Outcome:
        return await super().arun(scope, NO_KEYWORDS)


class Sleep(NamedTuple):
    seconds: float

    def run(self, *_: object) -> None:
        time.sleep(self.seconds)

    async def arun(self, *_: object) -> None:
        import asyncio

        await asyncio.sleep(self.seconds)


Request: TypeAlias = Attempt | Sleep
Planning: TypeAlias = Generator[Request, Outcome, Outcome]
Plan: TypeAlias = Callable[[Value], Planning]


def _advance(planning: Planning, reply: Any) -> Request | Outcome:
    """The plan's next request, or its final outcome."""
    try:
        return planning.send(reply)
    except StopIteration as finished:
        final: Outcome = finished.value
        return final
    except Exception as error:
        return Failure(error)


def planned(plan: Plan, steps: Sequence[Operations], *, reads_input: bool) -> Operations:
    """The operations of a step that follows `plan` through some of `steps`.

    Unless the plan `reads_input`, its input keeps streaming: the plan is given a stand-in, and
    each attempt on that replays the chunks read so far. An error in the input ends the plan.
    """

    def invoke(value: Value, scope: Scope, kwargs: Keywords) -> Value:
        planning: Generator[Request, Any, Outcome] = plan(value)
        try:
            request = next(planning)
            while True:
                request = planning.send(request.run(scope, kwargs))
        except StopIteration as finished:
            outcome = finished.value
        return unwrap(outcome)

    async def ainvoke(value: Value, scope: Scope, kwargs: Keywords) -> Value:
        planning, reply = plan(value), None
        while isinstance(request := _advance(planning, reply), Request):
            reply = await request.arun(scope, kwargs)
        return unwrap(request)

    def transform(chunks: Iterator[Value], scope: Scope, kwargs: Keywords) -> Iterator[Value]:
        source, reply = ReplayableStream(chunks), None

        def start(step: Operations, value: Value) -> Iterator[Value]:
            inputs = source.reader() if value is source else iter((value,))
            streams.append(step.transform(inputs, scope, kwargs))
            return prefetch_first(streams[-1])

        with closed(StreamStack()) as streams:
            planning = plan(gather(chunks) if reads_input else source)
            while isinstance(request := _advance(planning, reply), Request):
                if type(request) is Attempt:
                    reply = attempt(start, request.step, request.value)
                else:
                    reply = request.run(scope, kwargs)
                if isinstance(reply, Failure):
                    source.raise_if_failed()
            source.release()
            yield from unwrap(request)

    async def atransform(
        chunks: AsyncIterator[Value], scope: Scope, kwargs: Keywords
    ) -> AsyncIterator[Value]:
        source, reply = AReplayableStream(chunks), None

        async def start(step: Operations, value: Value) -> AsyncIterator[Value]:
            inputs = source.reader() if value is source else BufferedStream((value,))
            streams.append(step.atransform(inputs, scope, kwargs))
            return await aprefetch_first(streams[-1])

        async with closed(source), closed(StreamStack()) as streams:
            planning = plan(await agather(chunks) if reads_input else source)
            while isinstance(request := _advance(planning, reply), Request):
                if type(request) is Attempt:
                    reply = await aattempt(start, request.step, request.value)
                else:
                    reply = await request.arun(scope, kwargs)
                if isinstance(reply, Failure):
                    source.raise_if_failed()
            source.release()
            async for chunk in unwrap(request):
                yield chunk

    blocks = any(step.needs_thread for step in steps)
    whole = reads_input or all(step.needs_whole_input for step in steps)
    step = Operations(
        invoke, ainvoke, transform, atransform, needs_thread=blocks, needs_whole_input=whole
    )
    return in_rounds(plan, steps, step)


def in_rounds(plan: Plan, steps: Sequence[Operations], operations: Operations) -> Operations:
    """Add batch operations if any of `steps` has one: all inputs follow `plan` side by side."""

    def batch(values: Sequence[Value], scopes: Sequence[Scope], kwargs: Keywords) -> list[Outcome]:
        with PendingOutcomes([None] * len(values)) as outcomes:
            for pause, calls in _rounds([*map(plan, values)], outcomes, scopes, kwargs):
                pause.run()
                outcomes.put(calls, run_calls([*calls.values()]))
        return outcomes

    async def abatch(
        values: Sequence[Value], scopes: Sequence[Scope], kwargs: Keywords
    ) -> list[Outcome]:
        with PendingOutcomes([None] * len(values)) as outcomes:
            for pause, calls in _rounds([*map(plan, values)], outcomes, scopes, kwargs):
                await pause.arun()
                outcomes.put(calls, await arun_calls([*calls.values()]))
        return outcomes

    return operations._replace(
        batch=batch if any(step.batch for step in steps) else None,
        abatch=abatch if any(step.abatch for step in steps) else None,
    )


def _rounds(
    plannings: list[Planning], outcomes: list[Outcome], scopes: Sequence[Scope], kwargs: Keywords
) -> Iterator[tuple[Sleep, dict[int, Call]]]:
    """Each round's pause and calls. The driver puts what the calls give into `outcomes`."""
    unfinished = dict(enumerate(plannings))
    while unfinished:
        pause, calls = Sleep(0), {}
        for index, planning in list(unfinished.items()):
            match request := _advance(planning, outcomes[index]):
                case Attempt():
                    calls[index] = request.call(scopes[index], kwargs)
                case Sleep():
                    pause = max(pause, request)
                case _:
                    outcomes[index] = request
                    del unfinished[index]
        yield pause, calls
