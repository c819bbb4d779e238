"""Redirects change how a step is called without reading its input, so they keep streaming."""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from typing import TypeAlias

from returns.result import Success

from lcel.base.config import Scope
from lcel.concurrency.contexts import (
    astream_in_context,
    await_in_context,
    context_for,
    stream_in_context,
)
from lcel.concurrency.outcomes import Outcome, attempt
from lcel.runtime.batches import Call, arun_calls, run_calls
from lcel.runtime.operations import Keywords, Operations, Value

Redirect: TypeAlias = Callable[[Scope, Keywords], tuple[Operations, Scope, Keywords]]


def redirected(
    redirect: Redirect, known: Sequence[Operations] = (), *, together: bool = False
) -> Operations:
    """The operations of a step that calls whatever `redirect` says, as it says.

    `known` lists every step that it can choose, where that is known in advance. With `together`,
    the inputs of a batch come to it in one call, so that the scope it gives says how they run.
    """

    def invoke(value: Value, scope: Scope, kwargs: Keywords) -> Value:
        step, scope, kwargs = redirect(scope, kwargs)
        return context_for(scope).run(step.invoke, value, scope, kwargs)

    async def ainvoke(value: Value, scope: Scope, kwargs: Keywords) -> Value:
        step, scope, kwargs = redirect(scope, kwargs)
        return await await_in_context(context_for(scope), step.ainvoke(value, scope, kwargs))

    def transform(chunks: Iterator[Value], scope: Scope, kwargs: Keywords) -> Iterator[Value]:
        step, scope, kwargs = redirect(scope, kwargs)
        return stream_in_context(context_for(scope), step.transform, chunks, scope, kwargs)

    def atransform(
        chunks: AsyncIterator[Value], scope: Scope, kwargs: Keywords
    ) -> AsyncIterator[Value]:
        step, scope, kwargs = redirect(scope, kwargs)
        return astream_in_context(context_for(scope), step.atransform, chunks, scope, kwargs)

    def call_for(value: Value, scope: Scope, kwargs: Keywords) -> Call:
        step, scope, kwargs = redirect(scope, kwargs)
        return Call(step, value, scope, kwargs)

    def batch(values: Sequence[Value], scopes: Sequence[Scope], kwargs: Keywords) -> list[Outcome]:
        # A redirect that fails, as for an unknown alternative, fails for that input alone.
        calls = [attempt(call_for, *each, kwargs) for each in zip(values, scopes)]
        return _among(calls, run_calls(_successes(calls)))

    async def abatch(
        values: Sequence[Value], scopes: Sequence[Scope], kwargs: Keywords
    ) -> list[Outcome]:
        calls = [attempt(call_for, *each, kwargs) for each in zip(values, scopes)]
        return _among(calls, await arun_calls(_successes(calls)))

    result = Operations(invoke, ainvoke, transform, atransform)
    if together or any(step.batch for step in known):
        result = result._replace(batch=batch)
    if together or any(step.abatch for step in known):
        result = result._replace(abatch=abatch)
    # Of steps that are only known at the call, the worst is assumed.
    needs_thread = not known or any(step.needs_thread for step in known)
    needs_whole_input = bool(known) and all(step.needs_whole_input for step in known)
    return result._replace(needs_thread=needs_thread, needs_whole_input=needs_whole_input)


def _successes(calls: list[Outcome]) -> list[Call]:
    return [call.unwrap() for call in calls if type(call) is Success]


def _among(calls: list[Outcome], outcomes: list[Outcome]) -> list[Outcome]:
    """`outcomes`, with the failure of each input that could not be redirected in its place."""
    rest = iter(outcomes)
    merged = []
    for call in calls:
        merged.append(next(rest) if type(call) is Success else call)
    return merged
