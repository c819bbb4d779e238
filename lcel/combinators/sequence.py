"""Steps in a row."""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from contextvars import copy_context
from itertools import groupby
from types import FunctionType
from typing import Any, Final, overload

from returns.result import Failure

from lcel.base.config import Scope
from lcel.combinators.function import fused
from lcel.concurrency.cancel import stop_if_cancelled
from lcel.concurrency.contexts import astream_in_context, stream_in_context
from lcel.concurrency.locations import locate
from lcel.concurrency.streams import (
    BufferedStream,
    StreamStack,
    aprefetch_first,
    asum_chunks,
    closed,
    prefetch_first,
    sum_chunks,
)
from lcel.core.aliases import T1, T2, T3, T4, T5, AnyStep, Input, Output, Step
from lcel.core.coerce import coerced
from lcel.core.compiled import SerializableStep, depth_above, part
from lcel.core.runnable import Runnable
from lcel.core.shapes import call, source
from lcel.runtime.operations import (
    NO_KEYWORDS,
    AInvoke,
    ATransform,
    Invoke,
    Keywords,
    Operations,
    Transform,
    Value,
    inherit_traits,
)
from lcel.runtime.plans import Attempt, Evaluate, Planning, in_rounds
from lcel.runtime.runs import if_observed

MAX_STREAMING: Final = 128
"""How many steps in a row may stream into each other. Each pull goes through all their frames."""


class RunnableSequence(SerializableStep[Input, Output]):
    """Steps that each take the output of the one before. Keywords go to the first alone.

    A sequence is flat: one that is made from others holds their steps.
    """

    # fmt: off
    @overload
    def __init__(
        self, a: Step[Input, T1], b: Step[T1, Output], /, *, name: str | None = None
    ) -> None: ...
    @overload
    def __init__(
        self, a: Step[Input, T1], b: Step[T1, T2], c: Step[T2, Output], /,
        *, name: str | None = None,
    ) -> None: ...
    @overload
    def __init__(
        self, a: Step[Input, T1], b: Step[T1, T2], c: Step[T2, T3], d: Step[T3, Output], /,
        *, name: str | None = None,
    ) -> None: ...
    @overload
    def __init__(
        self, a: Step[Input, T1], b: Step[T1, T2], c: Step[T2, T3], d: Step[T3, T4],
        e: Step[T4, Output], /, *, name: str | None = None,
    ) -> None: ...
    @overload
    def __init__(
        self, a: Step[Input, T1], b: Step[T1, T2], c: Step[T2, T3], d: Step[T3, T4],
        e: Step[T4, T5], f: Step[T5, Output], /, *, name: str | None = None,
    ) -> None: ...
    @overload
    def __init__(
        self,
        *steps: *tuple[
            Step[Input, Any], AnyStep, AnyStep, AnyStep, AnyStep, AnyStep,
            *tuple[AnyStep, ...], Step[Any, Output],
        ],
        name: str | None = None,
    ) -> None: ...
    @overload
    def __init__(
        self, *, first: Step[Input, Any], middle: Iterable[AnyStep] | None = None,
        last: Step[Any, Output], name: str | None = None,
    ) -> None: ...
    # fmt: on
    def __init__(  # type: ignore[misc]  # mypy cannot match `*steps` to the long overload.
        self,
        *steps: Any,
        name: str | None = None,
        first: Any = None,
        middle: Iterable[Any] | None = None,
        last: Any = None,
    ) -> None:
        if first is not None or middle is not None or last is not None:
            if steps:
                raise TypeError("Give a sequence its steps, or first, middle and last: not both.")
            steps = (first, *(middle or ()), last)
        if len(steps) < 2 and not (steps and type(steps[0]) is RunnableSequence):
            raise ValueError(
                f"A sequence needs at least two steps, but got {len(steps)}. "
                "Use a single step as it is, or through coerce_to_runnable."
            )
        self._hold(steps, name)

    def _hold(self, steps: Iterable[Any], name: str | None) -> None:
        """Check and store `steps`.

        Flattening at each `|` would make building a long pipe quadratic, so that waits until they
        are read. So does wrapping a plain function, since nothing in that can fail.
        """
        parts = []
        depth = 1
        for step in steps:
            if type(step) is RunnableSequence:
                if step._depth > depth:  # Its steps will stand beside ours, and no deeper.
                    depth = step._depth
            elif type(step) is not FunctionType:
                step = coerced(step)
                depth = max(depth, depth_above(step))
            parts.append(step)
        vars(self).update(_parts=parts, name=name, _depth=depth)

    @property
    def steps(self) -> tuple[Runnable, ...]:
        parts: list[Any] | tuple[Runnable, ...] = vars(self)["_parts"]
        if isinstance(parts, list):  # It is a list as `_hold` left it, and a tuple once it is flat.
            vars(self)["_parts"] = parts = tuple(_flattened(parts))
        return parts

    @property
    def first(self) -> Runnable[Input, Any]:
        return self.steps[0]

    @property
    def middle(self) -> tuple[Runnable, ...]:
        return self.steps[1:-1]

    @property
    def last(self) -> Runnable[Any, Output]:
        return self.steps[-1]

    def _shape(self) -> dict[str, Any]:
        return {"steps": self.steps, **vars(self)}

    def __getstate__(self) -> dict[str, object]:
        return {**super().__getstate__(), "_parts": self.steps}

    def __repr__(self) -> str:
        if self.name:
            return call(type(self).__name__, *self.steps, name=self.name)
        return f"({' | '.join(map(source, self.steps))})"

    def _build(self) -> Operations:
        numbered = enumerate(self.steps, 1)
        return piped([part(step, f"seq:step:{n}", f"step {n}") for n, step in numbered])


def joined(*steps: Any, name: str | None = None) -> RunnableSequence:
    """What `|` and `pipe` give. A sequence that grows keeps its name."""
    for step in steps:
        if type(step) is RunnableSequence:
            name = name or step.name
    # `|` is called often, and needs none of the constructor's checks of its arguments.
    sequence = object.__new__(RunnableSequence)
    sequence._hold(steps, name)
    return sequence


def _flattened(parts: list[Any]) -> Iterator[Runnable]:
    # A stack and no recursion: `a | b | c | ...` is nested as deep as it is long.
    pending = parts[::-1]
    while pending:
        step = pending.pop()
        if type(step) is RunnableSequence:
            pending += reversed(vars(step)["_parts"])
        else:
            yield coerced(step)


def piped(steps: Sequence[Operations]) -> Operations:
    """The operations of `steps` in a row."""
    stages = [*_fusing(steps)]

    # For a batch that goes in rounds, because a step inside wants all inputs in one call.
    def plan(value: Value, kwargs: Keywords) -> Planning:
        outcome = yield from Attempt(stages[0], value, kwargs)
        for stage in stages[1:]:
            if isinstance(outcome, Failure):
                break
            outcome = yield from Evaluate(stage, outcome.unwrap())
        return outcome

    if len(stages) == 1 and not stages[0].label:  # All is fused, and labels its own errors.
        invoke = stages[0].invoke
        ainvoke = stages[0].ainvoke
    else:
        invoke, ainvoke = _in_turn(stages)
    step = Operations(
        invoke, ainvoke, *_streaming(steps), needs_whole_input=steps[0].needs_whole_input
    )
    return inherit_traits(steps, in_rounds(plan, stages, step))


def _in_turn(steps: Sequence[Operations]) -> tuple[Invoke, AInvoke]:
    def invoke(value: Value, scope: Scope, kwargs: Keywords) -> Value:
        for step in steps:
            stop_if_cancelled()
            try:
                value = step.invoke(value, scope, kwargs)
                kwargs = NO_KEYWORDS
            except Exception as error:
                locate(error, step.label)
                raise
        return value

    async def ainvoke(value: Value, scope: Scope, kwargs: Keywords) -> Value:
        for step in steps:
            try:
                value = await step.ainvoke(value, scope, kwargs)
                kwargs = NO_KEYWORDS
            except Exception as error:
                locate(error, step.label)
                raise
        return value

    return invoke, ainvoke


def _fusing(steps: Sequence[Operations]) -> Iterator[Operations]:
    """Plain functions that follow each other become one stage, unless each needs its run."""
    for is_plain, neighbours in groupby(steps, lambda step: step.function is not None):
        group = [*neighbours]
        if is_plain:
            invoke, ainvoke = map(if_observed, _in_turn(group), fused(group))
            group = [group[0]._replace(invoke=invoke, ainvoke=ainvoke, label="")]
        yield from group


def _streaming(steps: Sequence[Operations]) -> tuple[Transform, ATransform]:
    """The stream operations of `steps` in a row.

    Before a step that needs its whole input, the stream so far is read to its end. Before any
    other, one chunk is fetched. So steps start in order, and even one that ignores its input does
    not hide a failure to produce it.
    """
    observed, unobserved = _for_streaming(steps)
    longest_streak = _longest_streak(steps)

    def transform(chunks: Iterator[Value], scope: Scope, kwargs: Keywords) -> Iterator[Value]:
        _check_streak(longest_streak, scope)
        running: list[Operations] = []  # The steps whose streams are open, for an error's note.
        try:
            with closed(StreamStack()) as streams:
                for step in observed if scope.get("callbacks") else unobserved:
                    if running and step.needs_whole_input:
                        # Those steps are done, so a long pipe never nests their generators.
                        chunks = iter(sum_chunks(chunks))
                        streams.close()
                        running.clear()
                    elif running:
                        chunks = prefetch_first(chunks)
                    stop_if_cancelled()
                    running.append(step)
                    chunks = step.transform(chunks, scope, kwargs)
                    streams.append(chunks)
                    kwargs = NO_KEYWORDS
                yield from chunks
        except Exception as error:
            locate(error, _one_of(running))
            raise

    async def atransform(
        chunks: AsyncIterator[Value], scope: Scope, kwargs: Keywords
    ) -> AsyncIterator[Value]:
        _check_streak(longest_streak, scope)
        running: list[Operations] = []
        try:
            async with closed(StreamStack()) as streams:
                for step in observed if scope.get("callbacks") else unobserved:
                    if running and step.needs_whole_input:
                        chunks = BufferedStream(await asum_chunks(chunks))
                        await streams.aclose()
                        running.clear()
                    elif running:
                        chunks = await aprefetch_first(chunks)
                    running.append(step)
                    chunks = step.atransform(chunks, scope, kwargs)
                    streams.append(chunks)
                    kwargs = NO_KEYWORDS
                async for chunk in chunks:
                    yield chunk
        except Exception as error:
            locate(error, _one_of(running))
            raise

    return transform, atransform


def _for_streaming(
    steps: Sequence[Operations],
) -> tuple[Sequence[Operations], Sequence[Operations]]:
    """The steps as a stream runs them: with a handler, and without.

    A generator must see one context from start to end, or it could not reset a variable that it
    set. So if any step may pull from elsewhere, every stream takes its own context along.
    """
    streamers = [step for step in steps[1:] if not step.needs_whole_input]
    if not streamers:
        return steps, steps
    apart = [_with_own_context(step) for step in steps]
    if any(step.may_pull_elsewhere for step in streamers):
        return apart, apart
    return apart, steps  # With a handler, each step pulls from inside its run's context.


def _longest_streak(steps: Sequence[Operations]) -> int:
    """The most steps in a row that stream into each other."""
    longest = streak = 0
    for step in steps:
        streak = 0 if step.needs_whole_input else streak + 1
        longest = max(longest, streak)
    return longest


def _one_of(running: list[Operations]) -> str:
    """Steps that stream into each other all raise the error of any one of them."""
    labels = [step.label for step in running if step.label]
    return " or ".join(labels) if len(labels) <= 3 else f"{labels[0]} to {labels[-1]}"


def _with_own_context(step: Operations) -> Operations:
    def transform(*call: Any) -> Iterator[Value]:
        return stream_in_context(copy_context(), step.transform, *call)

    def atransform(*call: Any) -> AsyncIterator[Value]:
        return astream_in_context(copy_context(), step.atransform, *call)

    return step._replace(transform=transform, atransform=atransform)


def _check_streak(length: int, scope: Scope) -> None:
    limit = MAX_STREAMING
    if scope.get("callbacks"):
        limit //= 2  # Each step's run adds frames of its own.
    if length > limit:
        raise ValueError(
            f"This sequence has {length} streaming steps in a row, and the limit for a stream is "
            f"{MAX_STREAMING}, or half that with a handler. Merge some of them, or use invoke."
        )
