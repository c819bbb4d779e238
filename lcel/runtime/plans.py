"""Plans decide what runs next; one driver for each mode does the running.

A plan is a generator. It yields requests, is sent the outcome of each, and returns the outcome
of the whole step. It does no I/O, so the same plan serves every mode, and a test needs no clock.
"""

from __future__ import annotations

import time
from collections.abc import AsyncIterator, Callable, Generator, Iterator, Sequence
from contextlib import AsyncExitStack, ExitStack
from typing import Any, TypeAlias

from returns.result import Failure

from lcel.chunks import agather, gather
from lcel.config import Scope
from lcel.runtime.batches import Call, arun_calls, run_calls
from lcel.runtime.operations import NO_KEYWORDS, Keywords, Operations, Value
from lcel.runtime.outcomes import Outcome, aattempt, attempt, unwrap
from lcel.runtime.sharing import AShared, Shared
from lcel.runtime.streams import Ready, aprimed, closed, primed


class _Request:
    __slots__ = ("step", "value")

    def __init__(self, step: Operations, value: Value) -> None:
        self.step, self.value = step, value


class Attempt(_Request):
    """Run `step` for the plan's output, with the call's keywords.

    In a stream it has succeeded once its first chunk arrives or it ends empty. The success then
    holds the open stream, so a plan must return it as it is.
    """

    __slots__ = ()


class Ask(_Request):
    """Run `step` for a whole value that the plan wants to see, such as a condition's."""

    __slots__ = ()


class Sleep:
    __slots__ = ("seconds",)

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds


Planning: TypeAlias = Generator[Attempt | Ask | Sleep, Outcome, Outcome]
Plan: TypeAlias = Callable[[Value], Planning]


def _advance(planning: Planning, outcome: Any) -> Attempt | Ask | Sleep | Outcome:
    """The plan's next request, or its final outcome."""
    try:
        return planning.send(outcome)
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
        planning, outcome = plan(value), None
        while True:
            match request := _advance(planning, outcome):
                case Attempt():
                    outcome = attempt(request.step.invoke, request.value, scope, kwargs)
                case Ask():
                    outcome = attempt(request.step.invoke, request.value, scope, NO_KEYWORDS)
                case Sleep():
                    time.sleep(request.seconds)
                case _:
                    return unwrap(request)

    async def ainvoke(value: Value, scope: Scope, kwargs: Keywords) -> Value:
        planning, outcome = plan(value), None
        while True:
            match request := _advance(planning, outcome):
                case Attempt():
                    outcome = await aattempt(request.step.ainvoke, request.value, scope, kwargs)
                case Ask():
                    outcome = await aattempt(request.step.ainvoke, request.value, scope, {})
                case Sleep():
                    await _asleep(request.seconds)
                case _:
                    return unwrap(request)

    def transform(chunks: Iterator[Value], scope: Scope, kwargs: Keywords) -> Iterator[Value]:
        source = Shared(chunks)

        def start(step: Operations, value: Value) -> Iterator[Value]:
            inputs = source.reader() if value is source else iter((value,))
            return primed(streams.enter_context(closed(step.transform(inputs, scope, kwargs))))

        with ExitStack() as streams:
            planning, outcome = plan(gather(chunks) if reads_input else source), None
            while True:
                match request := _advance(planning, outcome):
                    case Attempt():
                        outcome = attempt(start, request.step, request.value)
                        if type(outcome) is Failure:
                            source.raise_if_failed()
                    case Ask():
                        outcome = attempt(request.step.invoke, request.value, scope, NO_KEYWORDS)
                    case Sleep():
                        time.sleep(request.seconds)
                    case _:
                        break
            source.release()
            yield from unwrap(request)

    async def atransform(
        chunks: AsyncIterator[Value], scope: Scope, kwargs: Keywords
    ) -> AsyncIterator[Value]:
        source = AShared(chunks)

        async def start(step: Operations, value: Value) -> AsyncIterator[Value]:
            inputs = source.reader() if value is source else Ready((value,))
            stream = step.atransform(inputs, scope, kwargs)
            return await aprimed(await streams.enter_async_context(closed(stream)))

        async with closed(source), AsyncExitStack() as streams:
            planning, outcome = plan(await agather(chunks) if reads_input else source), None
            while True:
                match request := _advance(planning, outcome):
                    case Attempt():
                        outcome = await aattempt(start, request.step, request.value)
                        if type(outcome) is Failure:
                            source.raise_if_failed()
                    case Ask():
                        outcome = await aattempt(request.step.ainvoke, request.value, scope, {})
                    case Sleep():
                        await _asleep(request.seconds)
                    case _:
                        break
            source.release()
            async for chunk in unwrap(request):
                yield chunk

    operations = Operations(
        invoke,
        ainvoke,
        transform,
        atransform,
        blocks=any(step.blocks for step in steps),
        whole=reads_input or all(step.whole for step in steps),
    )
    return in_rounds(plan, steps, operations)


def in_rounds(plan: Plan, steps: Sequence[Operations], operations: Operations) -> Operations:
    """Add batch operations if any of `steps` has one: all inputs follow `plan` side by side."""

    def batch(values: Sequence[Value], scopes: Sequence[Scope], kwargs: Keywords) -> list[Outcome]:
        outcomes: list[Any] = [None] * len(values)
        for pause, calls in _rounds([plan(value) for value in values], outcomes, scopes, kwargs):
            time.sleep(pause)
            for index, outcome in zip(calls, run_calls([*calls.values()])):
                outcomes[index] = outcome
        return outcomes

    async def abatch(
        values: Sequence[Value], scopes: Sequence[Scope], kwargs: Keywords
    ) -> list[Outcome]:
        outcomes: list[Any] = [None] * len(values)
        for pause, calls in _rounds([plan(value) for value in values], outcomes, scopes, kwargs):
            await _asleep(pause)
            for index, outcome in zip(calls, await arun_calls([*calls.values()])):
                outcomes[index] = outcome
        return outcomes

    return operations._replace(
        batch=batch if any(step.batch for step in steps) else None,
        abatch=abatch if any(step.abatch for step in steps) else None,
    )


def _rounds(
    plannings: list[Planning], outcomes: list[Outcome], scopes: Sequence[Scope], kwargs: Keywords
) -> Iterator[tuple[float, dict[int, Call]]]:
    """Each round's pause and calls. The driver puts what the calls give into `outcomes`."""
    unfinished = dict(enumerate(plannings))
    while unfinished:
        pause, calls = 0.0, {}
        for index, planning in list(unfinished.items()):
            match request := _advance(planning, outcomes[index]):
                case Attempt():
                    calls[index] = Call(request.step, request.value, scopes[index], kwargs)
                case Ask():
                    calls[index] = Call(request.step, request.value, scopes[index], NO_KEYWORDS)
                case Sleep():
                    pause = max(pause, request.seconds)
                case _:
                    outcomes[index] = request
                    del unfinished[index]
        yield pause, calls


async def _asleep(seconds: float) -> None:
    import asyncio

    await asyncio.sleep(seconds)
