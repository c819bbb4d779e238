"""Sending outcomes to another process, so that one that cannot travel spoils no other."""

from __future__ import annotations

import pickle
import sys
import traceback
from collections.abc import Callable
from typing import Any

from returns.result import Failure, Success

from lcel.runtime.outcomes import Outcome, attempt, linked


class RemoteTraceback(Exception):
    """Ends the `__context__` chain of an error from another process. Tracebacks do not pickle."""


class Parcel:
    """A list of outcomes. An executor that never pickles it, as a thread pool, pays nothing."""

    def __init__(self, outcomes: list[Outcome]) -> None:
        self.outcomes = outcomes

    def __reduce__(self) -> tuple[Callable[..., Parcel], tuple[object, ...]]:
        values = [each.value_or(None) for each in self.outcomes]
        errors = {
            i: each.failure() for i, each in enumerate(self.outcomes) if type(each) is Failure
        }
        if why_not_sendable(values):
            for index, value in enumerate(values):
                if reason := why_not_sendable(value):
                    values[index], errors[index] = None, _unsendable(value, reason)
        return _unpacked, (values, {index: _packed(error) for index, error in errors.items()})


def why_not_sendable(value: object) -> BaseException | None:
    # Executors that take lambdas, such as Dask's, do it with cloudpickle.
    outcome = attempt(sys.modules.get("cloudpickle", pickle).dumps, value)
    return outcome.failure() if isinstance(outcome, Failure) else None


def _unsendable(value: object, reason: BaseException) -> TypeError:
    return TypeError(
        f"A {type(value).__name__} cannot be pickled ({reason}), so it cannot pass between "
        "processes. Use plain data for inputs and outputs, or a ThreadPoolExecutor."
    )


def _packed(error: BaseException) -> list[object]:
    """The error, those on its `__context__` chain, and the text of their tracebacks."""
    chain: dict[int, BaseException] = {}
    link: BaseException | None = error
    while link is not None and id(link) not in chain:
        chain[id(link)], link = link, link.__context__
    text = "".join(traceback.format_exception(error))
    return [*map(_portable, chain.values()), RemoteTraceback(f"\n{text}")]


def _portable(error: BaseException) -> object:
    """Unpickling calls an error's class with its `args`, which many constructors do not take.

    That would break a whole process pool, so such an error is rebuilt without its constructor.
    """
    copy = attempt(lambda: pickle.loads(pickle.dumps(error)))
    return (
        error if isinstance(copy, Success) and str(copy.unwrap()) == str(error) else _Parts(error)
    )


class _Parts:
    def __init__(self, error: BaseException) -> None:
        self._error = error

    def __reduce__(self) -> tuple[Callable[..., BaseException], tuple[object, ...]]:
        def plain(value: object) -> object:
            return repr(value) if why_not_sendable(value) else value

        attributes = {key: plain(value) for key, value in vars(self._error).items()}
        return _rebuilt, (type(self._error), tuple(map(plain, self._error.args)), attributes)


def _rebuilt(
    kind: type[BaseException], args: tuple[object, ...], attributes: dict[str, object]
) -> BaseException:
    error = kind.__new__(kind)
    error.args = args
    vars(error).update(attributes)
    return error


def _unpacked(values: list[Any], errors: dict[int, list[BaseException]]) -> Parcel:
    outcomes: list[Outcome] = [Success(value) for value in values]
    for index, (error, *others) in errors.items():
        outcomes[index] = linked(error, others)
    return Parcel(outcomes)
