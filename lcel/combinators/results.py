"""Errors as values in a pipe: into a `Result`, along either of its tracks, and out of it again."""

from __future__ import annotations

import reprlib
from abc import abstractmethod
from typing import Any

from returns.result import Failure, Result, Success

from lcel.combinators.recovery import exception_types
from lcel.core.compiled import SerializableStep
from lcel.core.runnable import Errors, Runnable
from lcel.core.shapes import call, source
from lcel.extend import (
    Combinator,
    Evaluate,
    Input,
    Keywords,
    Operations,
    Planning,
    operations,
    planned,
    unwrap,
)
from lcel.runtime.operations import Value, inherit_traits, instant


class RunnableResult(SerializableStep[Input, Any]):
    """What `.as_result()` gives. Success is known only at the end, so a stream has one chunk."""

    bound: Runnable[Input]
    errors: tuple[type[BaseException], ...]

    def __init__(self, *, bound: Runnable[Input], errors: Errors) -> None:
        self._freeze([bound], bound=bound, errors=exception_types(errors, "as_result"))

    def __repr__(self) -> str:
        return source(self.bound) + call(".as_result", *self.errors)

    def _build(self) -> Operations:
        step = operations(self.bound)

        def plan(value: Value, kwargs: Keywords) -> Planning:
            outcome = yield from Evaluate(step, value, kwargs)
            if isinstance(outcome, Failure) and not isinstance(outcome.failure(), self.errors):
                return outcome
            # The plan succeeds either way, and the outcome itself is its output.
            return Success(outcome)

        return inherit_traits([step], planned(plan, [step]))


class OnTrack(Combinator[Any, Any]):
    """Gives `step` what some `Result`s hold, and passes the others by."""

    step: Runnable

    @abstractmethod
    def _taken_from(self, result: Result[Any, Any]) -> list[Value]:
        """What the result holds, in a list, or an empty list if it is to pass the step by."""

    def build(self) -> Operations:
        step = operations(self.step)

        def plan(result: Value, kwargs: Keywords) -> Planning:
            if not isinstance(result, Result):
                raise TypeError(
                    "and_then and recover follow a step that gives a Success or a Failure, but got "
                    f"{reprlib.repr(result)}. Put .as_result(...) before them, or join with |."
                )
            for held in self._taken_from(result):
                output = unwrap((yield from Evaluate(step, held)))
                result = output if isinstance(output, Result) else Success(output)
            return Success(result)

        return planned(plan, [step])


class RunnableAndThen(OnTrack):
    """The step that `.and_then()` appends."""

    def _taken_from(self, result: Result[Any, Any]) -> list[Value]:
        return [result.unwrap()] if isinstance(result, Success) else []


class RunnableRecover(OnTrack):
    """The step that `.recover()` appends."""

    errors: tuple[type, ...]

    def check(self) -> None:
        if not self.errors or not all(isinstance(each, type) for each in self.errors):
            raise TypeError(
                f"recover takes the class of an error, or a tuple of them, but got "
                f"{self.errors!r}. Write .recover(KeyError, step)."
            )

    def _taken_from(self, result: Result[Any, Any]) -> list[Value]:
        errors = [result.failure()] if isinstance(result, Failure) else []
        return [error for error in errors if isinstance(error, self.errors)]


class RunnableUnwrap(SerializableStep[Any, Any]):
    """The step that `.unwrap_result()` appends."""

    def __init__(self) -> None:
        self._freeze()

    def _build(self) -> Operations:
        return instant(lambda result, *_: _unwrapped(result))


def _unwrapped(result: Value) -> Value:
    can_be_raised = isinstance(result, Failure) and isinstance(result.failure(), BaseException)
    if isinstance(result, Success) or can_be_raised:
        return unwrap(result)
    raise TypeError(
        f"unwrap_result() needs a Success, or a Failure that holds an exception, but got "
        f"{reprlib.repr(result)}. Call it on a step that ends in .as_result(...)."
    )
