"""Errors as values in a pipe: into a `Result`, and out of it again."""

from __future__ import annotations

import reprlib
from functools import partial
from typing import Any

from returns.result import Failure, Success

from lcel.combinators.recovery import exception_types
from lcel.concurrency.outcomes import unwrap
from lcel.core.aliases import Input
from lcel.core.compiled import SerializableStep, operations
from lcel.core.runnable import Errors, Runnable
from lcel.core.shapes import call
from lcel.runtime.operations import (
    Keywords,
    Operations,
    Value,
    inherit_traits,
    instant,
)
from lcel.runtime.plans import Evaluate, Planning, planned


def settling(
    step: Operations, errors: tuple[type[BaseException], ...], value: Value, kwargs: Keywords
) -> Planning:
    outcome = yield from Evaluate(step, value, kwargs)
    if isinstance(outcome, Failure) and not isinstance(outcome.failure(), errors):
        return outcome
    return Success(outcome)


class RunnableResult(SerializableStep[Input, Any]):
    """What `.as_result()` gives. Success is known only at the end, so a stream has one chunk."""

    bound: Runnable[Input]
    errors: tuple[type[BaseException], ...]

    def __init__(self, *, bound: Runnable[Input], errors: Errors) -> None:
        self._freeze([bound], bound=bound, errors=exception_types(errors, "as_result"))

    def __repr__(self) -> str:
        return repr(self.bound) + call(".as_result", *self.errors)

    def _build(self) -> Operations:
        step = operations(self.bound)
        return inherit_traits([step], planned(partial(settling, step, self.errors), [step]))


class RunnableUnwrap(SerializableStep[Any, Any]):
    """The step that `.unwrap_result()` appends."""

    def __init__(self) -> None:
        self._freeze()

    def _build(self) -> Operations:
        return instant(lambda result, *_: _unwrapped(result))


def _unwrapped(result: Value) -> Value:
    if isinstance(result, Success) or (
        isinstance(result, Failure) and isinstance(result.failure(), BaseException)
    ):
        return unwrap(result)
    raise TypeError(
        f"unwrap_result() needs a Success, or a Failure that holds an exception, but got "
        f"{reprlib.repr(result)}. Call it on a step that ends in .as_result(...)."
    )
