"""Sending outcomes to another process, so that one that cannot travel spoils no other."""

from __future__ import annotations

import pickle
import sys
import traceback
from collections.abc import Callable
from io import BytesIO
from typing import Any, TypeAlias

from returns.result import Failure, Success

from lcel.concurrency.outcomes import Outcome, attempt, chain_errors

Recipe: TypeAlias = tuple[Callable[..., object], tuple[object, ...]]
"""What `__reduce__` gives: a function and its arguments."""


class RemoteTraceback(Exception):
    """Ends the `__context__` chain of an error from another process. Tracebacks do not pickle."""


class PicklableOutcomes:
    """A list of outcomes. An executor that never pickles it, as a thread pool, pays nothing."""

    def __init__(self, outcomes: list[Outcome]) -> None:
        self.outcomes = outcomes

    def __reduce__(self) -> Recipe:
        outcomes = self.outcomes
        values = _sendable([each.value_or(None) for each in outcomes]).value_or(None)
        if values is None:
            outcomes = [_sendable(o.unwrap()) if type(o) is Success else o for o in outcomes]
            values = [each.value_or(None) for each in outcomes]
        errors = {i: _packed(o.failure()) for i, o in enumerate(outcomes) if type(o) is Failure}
        return _unpacked, (values, errors)


def _packed(error: BaseException) -> list[object]:
    """The error, those on its `__context__` chain, and the text of their tracebacks."""
    chain: dict[int, BaseException] = {}
    link: BaseException | None = error
    while link is not None and id(link) not in chain:
        chain[id(link)], link = link, link.__context__
    text = "".join(traceback.format_exception(error))
    return [*map(_portable, chain.values()), RemoteTraceback(f"\n{text}")]


def _portable(error: BaseException) -> object:
    return error if _survives(error) else _Reduced(_in_parts(error))


def _survives(error: BaseException) -> bool:
    """Unpickling calls an error's class with its `args`, which many constructors do not take.

    That would break a whole process pool, so such an error is rebuilt without its constructor.
    """
    copy = attempt(lambda: pickle.loads(pickle.dumps(error)))
    return isinstance(copy, Success) and str(copy.unwrap()) == str(error)


def _in_parts(error: BaseException) -> Recipe:
    def plain(value: object) -> object:
        return repr(value) if _why_not_sendable(value) else value

    attributes = {key: plain(value) for key, value in vars(error).items()}
    return _rebuilt, (type(error), tuple(map(plain, error.args)), attributes)


class _Reduced:
    """Unpickles as whatever its recipe makes."""

    def __init__(self, recipe: Recipe) -> None:
        self._recipe = recipe

    def __reduce__(self) -> Recipe:
        return self._recipe


class _Mending(pickle.Pickler):
    """Does the same for errors inside values, such as those that `as_result` gives."""

    mended = False

    def reducer_override(self, value: object) -> Any:
        if not isinstance(value, BaseException) or _survives(value):
            return NotImplemented
        self.mended = True
        return _in_parts(value)


def _sendable(value: object) -> Outcome:
    """`value` in a form that pickles, or the error that says why there is none."""
    pickler = _Mending(data := BytesIO())
    if isinstance(attempt(pickler.dump, value), Success):
        return Success(_Reduced((pickle.loads, (data.getvalue(),))) if pickler.mended else value)
    if (reason := _why_not_sendable(value)) is None:
        return Success(value)
    return Failure(
        TypeError(
            f"A {type(value).__name__} cannot be pickled ({reason}), so it cannot pass between "
            "processes. Use plain data for inputs and outputs, or a ThreadPoolExecutor."
        )
    )


def _why_not_sendable(value: object) -> BaseException | None:
    # Executors that take lambdas, such as Dask's, do it with cloudpickle.
    outcome = attempt(sys.modules.get("cloudpickle", pickle).dumps, value)
    return outcome.failure() if isinstance(outcome, Failure) else None


def _rebuilt(
    kind: type[BaseException], args: tuple[object, ...], attributes: dict[str, object]
) -> BaseException:
    error = kind.__new__(kind)
    error.args = args
    vars(error).update(attributes)
    return error


def _unpacked(values: list[Any], errors: dict[int, list[BaseException]]) -> PicklableOutcomes:
    outcomes: list[Outcome] = [Success(value) for value in values]
    for index, (error, *others) in errors.items():
        outcomes[index] = chain_errors(error, others)
    return PicklableOutcomes(outcomes)
