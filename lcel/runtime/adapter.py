"""The one adapter: operations for any object with a Runnable's public methods."""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from typing import Any, TypeVar

from returns.result import Failure, Success

from lcel.base.config import Scope, with_defaults
from lcel.base.interop import export_value
from lcel.concurrency.outcomes import Outcome, aattempt, attempt
from lcel.concurrency.streams import AMapped, closed
from lcel.runtime.operations import Keywords, Operations, Value

T = TypeVar("T")

MODES = ("invoke", "ainvoke", "batch", "abatch", "stream", "astream", "transform", "atransform")


def overridden(kind: type, *bases: type) -> set[str]:
    """The calling methods that `kind` does not simply inherit from one of `bases`."""

    def is_inherited(mode: str) -> bool:
        return any(getattr(kind, mode) is getattr(base, mode) for base in bases)

    return {mode for mode in MODES if not is_inherited(mode)}


def adapted(step: Any, own: set[str]) -> Operations:
    """Operations that call `step`, a user's subclass or another library's Runnable.

    `own` names the methods that it implements itself.
    """

    def invoke(value: Value, scope: Scope, kwargs: Keywords) -> Value:
        return step.invoke(value, with_defaults(scope), **kwargs)

    async def ainvoke(value: Value, scope: Scope, kwargs: Keywords) -> Value:
        return await step.ainvoke(value, with_defaults(scope), **kwargs)

    def transform(chunks: Iterator[Value], scope: Scope, kwargs: Keywords) -> Iterator[Value]:
        yield from step.transform(chunks, with_defaults(scope), **kwargs)

    async def atransform(
        chunks: AsyncIterator[Value], scope: Scope, kwargs: Keywords
    ) -> AsyncIterator[Value]:
        async with closed(step.atransform(chunks, with_defaults(scope), **kwargs)) as stream:
            async for chunk in stream:
                yield chunk

    def in_one_call(method: Any, values: Sequence[Value], scopes: Sequence[Scope], kw: Any) -> Any:
        # With `return_exceptions`, so that a retry or a fallback can settle each input by itself.
        return method(list(values), [*map(with_defaults, scopes)], return_exceptions=True, **kw)

    def batch(values: Sequence[Value], scopes: Sequence[Scope], kwargs: Keywords) -> list[Outcome]:
        outcome = attempt(in_one_call, step.batch, values, scopes, kwargs)
        return spread(outcome, len(values), step)

    async def abatch(
        values: Sequence[Value], scopes: Sequence[Scope], kwargs: Keywords
    ) -> list[Outcome]:
        outcome = await aattempt(in_one_call, step.abatch, values, scopes, kwargs)
        return spread(outcome, len(values), step)

    operations = Operations(
        invoke,
        ainvoke,
        transform,
        atransform,
        needs_thread="ainvoke" not in own,
        needs_whole_input=own.isdisjoint(("transform", "atransform")),
    )
    # An inherited `batch` is a mere fan-out, for which a pipe need not hold its inputs in step.
    if "batch" in own:
        operations = operations._replace(batch=batch)
    if "abatch" in own:
        operations = operations._replace(abatch=abatch)
    return operations


def foreign(step: Operations) -> Operations:
    """Another library's `step`, which is handed each value in a form that it can read."""

    def for_one(operation: Callable[..., T]) -> Callable[..., T]:
        return lambda value, *rest: operation(export_value(value), *rest)

    def for_many(operation: Callable[..., T]) -> Callable[..., T]:
        return lambda values, *rest: operation([*map(export_value, values)], *rest)

    def transform(chunks: Iterator[Value], scope: Scope, kwargs: Keywords) -> Iterator[Value]:
        return step.transform(map(export_value, chunks), scope, kwargs)

    def atransform(
        chunks: AsyncIterator[Value], scope: Scope, kwargs: Keywords
    ) -> AsyncIterator[Value]:
        return step.atransform(AMapped(export_value, chunks), scope, kwargs)

    return step._replace(
        invoke=for_one(step.invoke),
        ainvoke=for_one(step.ainvoke),
        transform=transform,
        atransform=atransform,
        batch=step.batch and for_many(step.batch),
        abatch=step.abatch and for_many(step.abatch),
    )


def spread(outcome: Outcome, count: int, step: object) -> list[Outcome]:
    """An outcome for each input, from the outcome of a `batch` with `return_exceptions`."""
    if isinstance(outcome, Failure):
        return [outcome] * count
    results = list(outcome.unwrap())
    if len(results) != count:
        raise ValueError(
            f"{type(step).__name__}.batch gave {len(results)} results for {count} inputs, so they "
            "cannot be matched up. Return one result, or one exception, for each input."
        )
    return [*map(_as_outcome, results)]


def _as_outcome(result: object) -> Outcome:
    return Failure(result) if isinstance(result, Exception) else Success(result)
