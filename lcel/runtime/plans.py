"""Plans decide what runs next.

A plan is a program that yields steps to try, is sent the outcome of each, and returns the outcome
of the whole. It does no I/O itself, so one plan serves every mode, and a test needs no clock.
"""

from __future__ import annotations

from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from functools import partial
from typing import Any, Final, TypeAlias

from returns.result import Failure, Success

from lcel.base.chunks import agather, gather
from lcel.base.config import Scope
from lcel.concurrency.cancel import stop_if_cancelled
from lcel.concurrency.effects import Effect, Program, Request, Sleep, adrive, drive
from lcel.concurrency.locations import locate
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

Planning: TypeAlias = Program[Outcome]
Plan: TypeAlias = Callable[[Value, Keywords], Planning]


class Attempt(Request[Outcome]):
    """Run `step` for the plan's output.

    In a stream it has succeeded once its first chunk arrives or it ends empty. The success then
    holds the open stream, so a plan must return it as it is.
    """

    __slots__ = ("kwargs", "step", "value")

    def __init__(self, step: Operations, value: Value, kwargs: Keywords = NO_KEYWORDS) -> None:
        if type(step) is not Operations:
            raise TypeError(f"A plan asked to run {step!r}. Pass it operations(step).")
        self.step: Operations = step
        self.value: Value = value
        self.kwargs: Keywords = kwargs


class Evaluate(Attempt):
    """Run `step` for a whole value that the plan wants to see, in a stream too."""

    __slots__ = ()


class OpenStream:
    """What the success of an `Attempt` holds in a stream. To see a value, use `Evaluate`."""

    __slots__ = ("chunks", "label", "source")

    def __init__(self, chunks: Any, label: str, source: object) -> None:
        self.chunks: Any = chunks
        self.label: str = label
        self.source: object = source


def _own(value: Value, source: object = None) -> Value:
    """`value`, but refuse a stream that a plan has kept or let out, as a cache might.

    A stream may be used only in its own call, which is the one that reads from `source`.
    """
    if type(value) not in _STREAMS or getattr(value, "source", value) is source:
        return value
    raise TypeError(
        "A plan has used an Attempt's stream, or the stand-in for its input, outside the stream "
        "that it belongs to. To read or keep a value, yield Evaluate and leave reads_input on."
    )


_STREAMS: Final = frozenset({OpenStream, ReplayableStream, AReplayableStream})


def planned(
    plan: Plan, steps: Sequence[Operations], *, reads_input: bool = True, together: bool = True
) -> Operations:
    """The operations of a step that follows `plan(input, kwargs)` through some of `steps`.

    Unless the plan `reads_input`, its input keeps streaming: the plan is given a stand-in, and
    each attempt on that replays the chunks read so far. An error in the input ends the plan.
    With `together`, a step that overrides `batch` gets the attempts of all inputs in one call.
    """

    def begin(value: Value, kwargs: Keywords) -> Planning:
        # Keywords that calls share are read-only, and a plan's key must not depend on that.
        return plan(value, {**kwargs})

    def invoke(value: Value, scope: Scope, kwargs: Keywords) -> Value:
        return _own(unwrap(drive(begin(value, kwargs), partial(_perform, scope))))

    async def ainvoke(value: Value, scope: Scope, kwargs: Keywords) -> Value:
        return _own(unwrap(await adrive(begin(value, kwargs), partial(_aperform, scope))))

    def transform(chunks: Iterator[Value], scope: Scope, kwargs: Keywords) -> Iterator[Value]:
        source = ReplayableStream(chunks)

        def start(request: Attempt) -> OpenStream:
            inputs = source.reader() if request.value is source else iter([_own(request.value)])
            streams.append(request.step.transform(inputs, scope, request.kwargs))
            # Until its first chunk a stream can fail and be tried again with no output repeated.
            return OpenStream(prefetch_first(streams[-1]), request.step.label, source)

        def perform(request: Attempt | Effect[object]) -> object:
            if type(request) is not Attempt:  # An `Evaluate` is invoked, in a stream too.
                return _perform(scope, request)
            stop_if_cancelled()
            outcome = attempt(start, request)
            if isinstance(outcome, Failure):
                source.raise_if_failed()  # No further attempt could mend an error in the input.
            return _located(outcome, request.step)

        with closed(StreamStack()) as streams:
            planning = begin(gather(chunks) if reads_input else source, kwargs)
            output = unwrap(drive(planning, perform))
            source.release()
            if type(_own(output, source)) is not OpenStream:
                yield output
                return
            try:  # `located` would be one more generator for each chunk to pass.
                yield from output.chunks
            except Exception as error:
                locate(error, output.label if source.is_sound() else "")
                raise

    async def atransform(
        chunks: AsyncIterator[Value], scope: Scope, kwargs: Keywords
    ) -> AsyncIterator[Value]:
        source = AReplayableStream(chunks)

        async def start(request: Attempt) -> OpenStream:
            is_the_input = request.value is source
            inputs = source.reader() if is_the_input else BufferedStream([_own(request.value)])
            streams.append(request.step.atransform(inputs, scope, request.kwargs))
            return OpenStream(await aprefetch_first(streams[-1]), request.step.label, source)

        async def perform(request: Attempt | Effect[object]) -> object:
            if type(request) is not Attempt:
                return await _aperform(scope, request)
            outcome = await aattempt(start, request)
            if isinstance(outcome, Failure):
                source.raise_if_failed()
            return _located(outcome, request.step)

        async with closed(source), closed(StreamStack()) as streams:
            planning = begin(await agather(chunks) if reads_input else source, kwargs)
            output = unwrap(await adrive(planning, perform))
            source.release()
            if type(_own(output, source)) is not OpenStream:
                yield output
                return
            try:
                async for chunk in output.chunks:
                    yield chunk
            except Exception as error:
                locate(error, output.label if source.is_sound() else "")
                raise

    needs_thread = any(each.needs_thread for each in steps)
    needs_whole_input = reads_input or all(each.needs_whole_input for each in steps)
    step = Operations(invoke, ainvoke, transform, atransform)
    step = step._replace(needs_thread=needs_thread, needs_whole_input=needs_whole_input)
    return in_rounds(begin, steps, step) if together else step


def _perform(scope: Scope, request: Attempt | Effect[object]) -> object:
    stop_if_cancelled()
    if not isinstance(request, Attempt):
        return _effect(request).run()
    try:
        return Success(request.step.invoke(_own(request.value), scope, request.kwargs))
    except Exception as error:
        return _located(Failure(error), request.step)


async def _aperform(scope: Scope, request: Attempt | Effect[object]) -> object:
    if not isinstance(request, Attempt):
        return await _effect(request).arun()
    outcome = await aattempt(request.step.ainvoke, _own(request.value), scope, request.kwargs)
    return _located(outcome, request.step)


def _effect(request: object) -> Effect[object]:
    if not isinstance(request, Effect):
        raise TypeError(
            f"A plan yielded {request!r}, which is no request. Yield Attempt, Evaluate, Sleep or "
            "blocking(...), and return the outcome."
        )
    return request


def _located(outcome: Outcome, step: Operations) -> Outcome:
    if isinstance(outcome, Failure):
        locate(outcome.failure(), step.label)
    return outcome


# Batches.


def in_rounds(plan: Plan, steps: Sequence[Operations], operations: Operations) -> Operations:
    """Add batch operations if any of `steps` has one: all inputs follow `plan` side by side."""

    def batch(values: Sequence[Value], scopes: Sequence[Scope], kwargs: Keywords) -> list[Outcome]:
        return drive(_rounds([plan(value, kwargs) for value in values], scopes))

    def abatch(
        values: Sequence[Value], scopes: Sequence[Scope], kwargs: Keywords
    ) -> Awaitable[list[Outcome]]:
        return adrive(_rounds([plan(value, kwargs) for value in values], scopes))

    has_batch = any(step.batch for step in steps)
    has_abatch = any(step.abatch for step in steps)
    operations = operations._replace(batch=batch if has_batch else None)
    return operations._replace(abatch=abatch if has_abatch else None)


def _rounds(plannings: list[Planning], scopes: Sequence[Scope]) -> Program[list[Outcome]]:
    """In each round every plan goes on to its next step or sleep, and those are done together."""
    unfinished = dict(enumerate(plannings))
    with PendingOutcomes([None] * len(plannings)) as outcomes:
        while unfinished:
            pause = 0.0
            calls = {}
            for index, planning in list(unfinished.items()):
                # Until a plan is done, its slot holds the reply that it is to be sent next.
                request = yield from _next_wait(planning, outcomes[index])
                match request:
                    case Attempt():
                        value = _own(request.value)
                        calls[index] = Call(request.step, value, scopes[index], request.kwargs)
                    case Sleep():
                        pause = max(pause, request.seconds)
                    case _:
                        outcomes[index] = request
                        del unfinished[index]
            yield Sleep(pause)
            results = yield from Effect(run_calls, arun_calls, [*calls.values()])
            outcomes.put(calls, map(_located, results, (call.step for call in calls.values())))
    return outcomes


def _next_wait(planning: Planning, reply: object) -> Program[Attempt | Sleep | Outcome]:
    """A plan's next step or sleep, or its outcome. Whatever else it asks for is done on the way."""
    resume: Callable[[Any], object] = planning.send
    while True:
        try:
            request = resume(reply)
        except StopIteration as finished:
            outcome: Outcome = finished.value
            return attempt(_own, outcome.unwrap()) if type(outcome) is Success else outcome
        except Exception as error:
            return Failure(error)
        if isinstance(request, Attempt | Sleep):
            return request
        try:
            reply = yield _effect(request)
            resume = planning.send
        except Exception as error:
            resume = planning.throw
            reply = error
