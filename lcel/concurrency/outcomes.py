"""Errors as values: capture one, carry it, then raise that same exception."""

from __future__ import annotations

import logging
import sys
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import Any, Final, Self, TypeAlias, TypeVar

from returns.result import Failure, Success

from lcel.concurrency.links import causes, linked, unlink_if_raised_anew

T = TypeVar("T")
Outcome: TypeAlias = Success[Any] | Failure[BaseException]

logger: Final = logging.getLogger("lcel")


def attempt(function: Callable[..., object], *args: object) -> Outcome:
    """The outcome of a call. `KeyboardInterrupt` and cancellation are no outcome: they pass."""
    try:
        return Success(function(*args))
    except Exception as error:
        return Failure(error)


async def aattempt(function: Callable[..., Awaitable[object]], *args: object) -> Outcome:
    try:
        return Success(await function(*args))
    except Exception as error:
        return Failure(error)


def capture(function: Callable[..., object], *args: object) -> Outcome:
    """`attempt` for work on another thread, where even an interrupt must be carried back.

    A future cannot be trusted with the error: `Future.result()` takes a falsy exception
    for success, and an asyncio future refuses `StopIteration`.
    """
    try:
        return Success(function(*args))
    except BaseException as error:
        return Failure(error)


def unwrap(outcome: Success[T] | Failure[BaseException]) -> T:
    """The value, or raise the held exception as it was caught."""
    if type(outcome) is Success:
        return outcome.unwrap()
    if not isinstance(outcome, Failure):
        raise TypeError(f"A plan gave {outcome!r}. End it with `return outcome`, or a Success.")
    error = outcome.failure()
    context = error.__context__
    try:
        raise error
    finally:
        # If our caller is itself handling an exception, `raise` has just overwritten this.
        if context is not None:
            error.__context__ = context


def errors_of(outcomes: Iterable[Outcome]) -> list[BaseException]:
    return [outcome.failure() for outcome in outcomes if type(outcome) is Failure]


def chain_errors(error: BaseException, others: Iterable[BaseException]) -> Failure[BaseException]:
    """`error` as a failure, with `others` added to the end of its `__context__` chain."""
    errors = [error, *others]
    for each in errors:
        unlink_if_raised_anew(each)
    return linked([[*causes(each)] for each in errors])


def raise_first(errors: Sequence[BaseException]) -> None:
    """If there are any errors, raise the first with the rest linked. An interrupt comes first."""
    if not errors:
        return
    interrupts = (error for error in errors if not isinstance(error, Exception))
    unwrap(chain_errors(next(interrupts, errors[0]), errors))


def masked_error(stopped: BaseException) -> list[BaseException]:
    """The error, if any, that was on its way out when a cancellation took its place.

    Call it after the `except` block, so that it can tell what the whole program is handling.
    """
    error = next((each for each in causes(stopped) if isinstance(each, Exception)), None)
    if error is None or error in causes(sys.exception()):
        return []
    return [error]


def attach_or_log(errors: list[BaseException], leaving: BaseException | None) -> None:
    """Keep the errors of work that was still running when its caller left with `leaving`."""
    if isinstance(leaving, Exception) and chain_errors(leaving, errors).failure() is leaving:
        return
    for error in errors:  # Nobody looks inside a cancellation, a `close()` or a copy.
        failures = [each for each in causes(error) if isinstance(each, Exception)]
        if failures:
            logger.warning("A step failed, but its caller had left.", exc_info=failures[0])


class PendingOutcomes(list[Any]):
    """Outcomes that wait for the end of a `with` block. If it is cut short, errors are kept."""

    def put(self, indices: Iterable[int], outcomes: Iterable[Outcome]) -> None:
        for index, outcome in zip(indices, outcomes):
            self[index] = outcome

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, leaving: BaseException | None, trace: object) -> None:
        if leaving is not None:
            attach_or_log(errors_of(self), leaving)
