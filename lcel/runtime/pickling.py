"""Sending outcomes to another process, so that one that cannot travel spoils no other."""

from __future__ import annotations

import pickle
import sys
import traceback
from collections.abc import Callable
from io import BytesIO
from typing import Any, TypeAlias

from returns.result import Failure, Success

from lcel.concurrency.links import causes
from lcel.concurrency.outcomes import Outcome, attempt, chain_errors
from lcel.concurrency.rebuilding import ErrorParts, rebuilt, taken_apart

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
        # All at once is quickest. Only if that fails is each tried, to find those at fault.
        values = _sendable([each.value_or(None) for each in outcomes]).value_or(None)
        if values is None:
            outcomes = [*map(_checked, outcomes)]
            values = [each.value_or(None) for each in outcomes]
        errors = {i: _packed(o.failure()) for i, o in enumerate(outcomes) if type(o) is Failure}
        return _unpacked, (values, errors)


def _checked(outcome: Outcome) -> Outcome:
    return _sendable(outcome.unwrap()) if type(outcome) is Success else outcome


def _packed(error: BaseException) -> list[object]:
    """The error, those on its `__context__` chain, and the text of their tracebacks."""
    text = "".join(traceback.format_exception(error))
    return [*map(_portable, causes(error)), RemoteTraceback(f"\n{text}")]


def _portable(error: BaseException) -> object:
    if _survives(error):
        return error
    in_parts = _Reduced(_in_parts(error))
    return _sendable(in_parts).value_or(in_parts)  # It may hold such errors, as a group does.


def _survives(error: BaseException) -> bool:
    """Whether pickle rebuilds it as it is. If unpickling fails, a whole process pool breaks."""
    copy = attempt(lambda: pickle.loads(pickle.dumps(error)))
    return isinstance(copy, Success) and str(copy.unwrap()) == str(error)


def _in_parts(error: BaseException) -> Recipe:
    """A recipe for `error`, in which each part that does not pickle is its `repr`."""

    def plain(value: object) -> object:
        return repr(value) if _why_not_sendable(value) else value

    kind, arguments, attributes, slots = taken_apart(error)
    attributes = {key: plain(value) for key, value in attributes.items()}
    slots = {key: plain(value) for key, value in slots.items()}
    return rebuilt, (ErrorParts(kind, tuple(map(plain, arguments)), attributes, slots),)


class _Reduced:
    """Unpickles as whatever its recipe makes."""

    def __init__(self, recipe: Recipe) -> None:
        self._recipe = recipe

    def __reduce__(self) -> Recipe:
        return self._recipe


class _Mending(pickle.Pickler):
    """Sends in parts each error inside a value that needs it, as in what `as_result` gives."""

    mended = False

    def reducer_override(self, value: object) -> Any:
        if not isinstance(value, BaseException) or _survives(value):
            return NotImplemented
        self.mended = True
        return _in_parts(value)


def _sendable(value: object) -> Outcome:
    """`value` in a form that pickles, or the error that says why there is none."""
    data = BytesIO()
    pickler = _Mending(data)
    if isinstance(attempt(pickler.dump, value), Success):
        if pickler.mended:  # The executor's own pickler would not do that, so it gets our bytes.
            return Success(_Reduced((pickle.loads, (data.getvalue(),))))
        return Success(value)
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


def _unpacked(values: list[Any], errors: dict[int, list[BaseException]]) -> PicklableOutcomes:
    outcomes: list[Outcome] = [Success(value) for value in values]
    for index, (error, *others) in errors.items():
        outcomes[index] = chain_errors(error, others)
    return PicklableOutcomes(outcomes)
