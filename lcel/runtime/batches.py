"""Running one step on many inputs."""

from __future__ import annotations

from collections.abc import AsyncGenerator, AsyncIterator, Callable, Generator, Iterator, Sequence
from contextvars import Context, copy_context
from functools import partial
from typing import NamedTuple

from returns.result import Failure, Success

from lcel.base.config import PLACE, Scope, current_scope, set_current_scope, without_run_identity
from lcel.base.places import beside
from lcel.concurrency.cancel import new_token
from lcel.concurrency.contexts import await_in_context, context_for
from lcel.concurrency.locations import locate, next_call, shorten_traceback
from lcel.concurrency.outcomes import (
    Outcome,
    PendingOutcomes,
    aattempt,
    attempt,
    errors_of,
    raise_first,
)
from lcel.concurrency.streams import closed
from lcel.concurrency.tasks import afan_out, ainterleaved
from lcel.concurrency.threads import DEFAULT_THREADS, as_completed, fan_out
from lcel.runtime.operations import AInvoke, Invoke, Keywords, Operations, Value


def limit_of(scope: Scope, default: int = DEFAULT_THREADS) -> int:
    limit: int = scope.get("max_concurrency", default)
    return limit


def async_limit_of(scope: Scope, blocks: bool, count: int) -> int:
    """Tasks are cheap, so by default every input gets one, unless each would hold a thread."""
    return limit_of(scope, DEFAULT_THREADS if blocks else count)


def run_batch(
    step: Operations,
    values: Sequence[Value],
    scopes: Sequence[Scope],
    kwargs: Keywords,
    return_exceptions: bool = False,
) -> list[Value]:
    if not values:
        return []
    scopes = _side_by_side(scopes)
    if step.batch:
        outcomes = _together(scopes).run(step.batch, values, scopes, kwargs)
        return _settled(outcomes, return_exceptions)
    with PendingOutcomes() as caught:  # If an interrupt ends the batch, these are not lost.
        invoke = _catching(step.invoke, caught) if return_exceptions else step.invoke
        work = _by_index(invoke, values, scopes, kwargs)
        return fan_out(work, len(values), limit_of(scopes[0]), _label)


async def arun_batch(
    step: Operations,
    values: Sequence[Value],
    scopes: Sequence[Scope],
    kwargs: Keywords,
    return_exceptions: bool = False,
) -> list[Value]:
    if not values:
        return []
    scopes = _side_by_side(scopes)
    if step.abatch:
        outcomes = await await_in_context(_together(scopes), step.abatch(values, scopes, kwargs))
        return _settled(outcomes, return_exceptions)
    limit = async_limit_of(scopes[0], step.needs_thread, len(values))
    with PendingOutcomes() as caught:
        ainvoke = _acatching(step.ainvoke, caught) if return_exceptions else step.ainvoke
        work = _by_index(ainvoke, values, scopes, kwargs)
        return await afan_out(work, len(values), limit, _label)


def _side_by_side(scopes: Sequence[Scope]) -> Sequence[Scope]:
    if PLACE not in scopes[0]:  # This is no call from a graph's node.
        return scopes
    return [beside(scope, index) for index, scope in enumerate(scopes)]


def _label(index: int) -> str:
    return f"input {index} of the batch"


def _by_index(
    invoke: Invoke, values: Sequence[Value], scopes: Sequence[Scope], kwargs: Keywords
) -> Callable[[int], Value]:
    published = current_scope()

    def work(index: int) -> Value:
        scope = scopes[index]
        # A fan-out gives each input a context of its own, so this reaches no other.
        if scope is not published:
            set_current_scope(without_run_identity(scope))
        return invoke(values[index], scope, kwargs)

    return work


def _together(scopes: Sequence[Scope]) -> Context:
    """The context for one call on all inputs. None of them may lend its config to the others."""
    first = scopes[0]
    if all(scope is first for scope in scopes):
        return context_for(first)
    return copy_context()


def _settled(outcomes: list[Outcome], return_exceptions: bool) -> list[Value]:
    """What `batch` gives for these outcomes, unless it raises the first error."""
    results = []
    for index, outcome in enumerate(outcomes):
        if isinstance(outcome, Success):
            results.append(outcome.unwrap())
        elif return_exceptions:
            results.append(outcome.failure())
        else:
            locate(outcome.failure(), _label(index))
            raise_first(errors_of(outcomes))
    return results


def _catching(invoke: Invoke, caught: list[Outcome]) -> Invoke:
    """For `return_exceptions`: an error is given as the output, and noted in `caught`."""

    def catching(value: Value, scope: Scope, kwargs: Keywords) -> Value:
        this_call = next_call()
        try:
            return invoke(value, scope, kwargs)
        except Exception as error:
            shorten_traceback(error, this_call)
            caught.append(Failure(error))
            return error

    return catching


def _acatching(ainvoke: AInvoke, caught: list[Outcome]) -> AInvoke:
    async def catching(value: Value, scope: Scope, kwargs: Keywords) -> Value:
        this_call = next_call()
        try:
            return await ainvoke(value, scope, kwargs)
        except Exception as error:
            shorten_traceback(error, this_call)
            caught.append(Failure(error))
            return error

    return catching


# Results in the order that they finish.


class Call(NamedTuple):
    step: Operations
    value: Value
    scope: Scope
    kwargs: Keywords


def run_as_completed(
    calls: Iterator[Call], limit: int, return_exceptions: bool
) -> Generator[tuple[int, Value]]:
    """Calls are drawn on the consumer's thread, one for each worker that is free."""
    numbered = enumerate(calls)
    token = new_token()
    context = token.context()

    def run(index: int, call: Call) -> tuple[int, Value]:
        invoke = _catching(call.step.invoke, []) if return_exceptions else call.step.invoke
        try:
            return index, context_for(call.scope).run(invoke, call.value, call.scope, call.kwargs)
        except Exception as error:
            locate(error, _label(index))
            raise

    def next_job() -> Callable[[], tuple[int, Value]] | None:
        job = next(numbered, None)
        return job and partial(context.copy().run, run, *job)

    def results() -> Generator[tuple[int, Value]]:
        this_call = next_call()
        try:
            with token:
                yield from as_completed(next_job, limit, token)
        except Exception as error:
            shorten_traceback(error, this_call)
            raise

    return results()  # An inner generator, so that the context above is that of the call itself.


async def arun_as_completed(
    calls: Iterator[Call], limit: int, return_exceptions: bool
) -> AsyncGenerator[tuple[int, Value]]:
    numbered = enumerate(calls)  # All the workers draw from it, so each call is made once.

    async def worker() -> AsyncIterator[tuple[int, Value]]:
        for index, call in numbered:
            ainvoke = _acatching(call.step.ainvoke, []) if return_exceptions else call.step.ainvoke
            try:
                work = ainvoke(call.value, call.scope, call.kwargs)
                output = await await_in_context(context_for(call.scope), work)
            except Exception as error:
                locate(error, _label(index))
                raise
            yield index, output

    this_call = next_call()
    try:
        async with closed(ainterleaved([worker() for _ in range(limit)], limit)) as results:
            async for _, result in results:
                yield result
    except Exception as error:
        shorten_traceback(error, this_call)
        raise


# Calls to different steps at once, as plans and redirects make them for a batch.


def run_calls(calls: Sequence[Call]) -> list[Outcome]:
    """The outcome of each call. Calls to a step that has a batch operation go as one."""
    groups = _grouped(calls, lambda step: step.batch)

    def work(number: int) -> None:
        group = groups[number]
        step, value, scope, kwargs = calls[group[0]]
        if step.batch is None:
            outcomes[group[0]] = context_for(scope).run(attempt, step.invoke, value, scope, kwargs)
        else:
            _, values, scopes, _ = zip(*(calls[index] for index in group))
            outcomes.put(group, _together(scopes).run(step.batch, values, scopes, kwargs))

    with PendingOutcomes([None] * len(calls)) as outcomes:
        fan_out(work, len(groups), limit_of(calls[0].scope) if calls else 1)
    return outcomes


async def arun_calls(calls: Sequence[Call]) -> list[Outcome]:
    groups = _grouped(calls, lambda step: step.abatch)

    async def work(number: int) -> None:
        group = groups[number]
        step, value, scope, kwargs = calls[group[0]]
        if step.abatch is None:
            call = aattempt(step.ainvoke, value, scope, kwargs)
            outcomes[group[0]] = await await_in_context(context_for(scope), call)
        else:
            _, values, scopes, _ = zip(*(calls[index] for index in group))
            batch = step.abatch(values, scopes, kwargs)
            outcomes.put(group, await await_in_context(_together(scopes), batch))

    blocks = any(call.step.needs_thread for call in calls)
    limit = async_limit_of(calls[0].scope, blocks, len(groups)) if calls else 1
    with PendingOutcomes([None] * len(calls)) as outcomes:
        await afan_out(work, len(groups), limit)
    return outcomes


def _grouped(calls: Sequence[Call], batch_of: Callable[[Operations], object]) -> list[list[int]]:
    """The indices of the calls that go together. One to a step with no batch is a group alone."""
    groups: dict[object, list[int]] = {}
    for index, call in enumerate(calls):
        batch = batch_of(call.step)
        key = (batch, _likeness(call.kwargs)) if batch else index
        groups.setdefault(key, []).append(index)
    return list(groups.values())


def _likeness(kwargs: Keywords) -> object:
    """A batch has one set of keywords, so calls go together only if theirs are surely the same."""
    return tuple((key, type(value), _identity(value)) for key, value in kwargs.items())


def _identity(value: object) -> object:
    # `==` could be asked of an array, and a list or a dict cannot be part of a key.
    return value if type(value) in (str, bytes, int, float) else id(value)
