"""Choosing which step to run, by condition or by key."""

from __future__ import annotations

import reprlib
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from returns.result import Failure
from typing_extensions import TypedDict

from lcel.core._dialects import Arm
from lcel.core.aliases import AnyStep, Input, Output, Step
from lcel.core.coerce import coerced
from lcel.core.compiled import SerializableStep, operations, part
from lcel.core.runnable import Runnable
from lcel.core.shapes import FrozenDict, call
from lcel.runtime.operations import Keywords, Operations, Value
from lcel.runtime.plans import Attempt, Evaluate, Planning, planned


class RunnableBranch(SerializableStep[Input, Output]):
    """`if`, `elif`, `else`: pairs of a condition and a step, and then a default step.

    >>> RunnableBranch((str.isdigit, int), len).batch(["12", "three"])
    [12, 5]

    Keywords go to the chosen step, and not to the conditions.
    """

    branches: tuple[tuple[Runnable[Input, object], Runnable[Input, Output]], ...]
    default: Runnable[Input, Output]

    def __init__(self, *branches: tuple[AnyStep, Arm[Input, Output]] | Arm[Input, Output]) -> None:
        *pairs, default = branches or [()]
        if not pairs or isinstance(default, tuple | list):
            raise ValueError(
                "RunnableBranch needs at least one (condition, step) pair, and a default step "
                "last. Write RunnableBranch((condition, step), default)."
            )
        arms = tuple(map(_arm, pairs))
        otherwise = coerced(default)
        steps = [otherwise, *(step for arm in arms for step in arm)]
        self._freeze(steps, branches=arms, default=otherwise)

    def __repr__(self) -> str:
        return call(type(self).__name__, *self.branches, self.default)

    def _build(self) -> Operations:
        arms = [
            (
                part(test, f"condition:{n}", f"condition {n}"),
                part(step, f"branch:{n}", f"branch {n}"),
            )
            for n, (test, step) in enumerate(self.branches, 1)
        ]
        default = part(self.default, "branch:default", "the default branch")
        steps = [default, *(step for arm in arms for step in arm)]
        return planned(partial(branching, arms, default), steps)


def _arm(pair: object) -> tuple[Runnable, Runnable]:
    if not isinstance(pair, tuple | list) or len(pair) != 2:
        kind = ValueError if isinstance(pair, tuple | list) else TypeError
        raise kind(
            f"RunnableBranch got {pair!r} where it needs a (condition, step) pair. "
            "Only the last argument, the default, stands alone."
        )
    return coerced(pair[0]), coerced(pair[1])


def branching(
    arms: Sequence[tuple[Operations, Operations]],
    default: Operations,
    value: Value,
    kwargs: Keywords,
) -> Planning:
    for condition, step in arms:
        answer = yield from Evaluate(condition, value)
        if isinstance(answer, Failure):
            return answer
        if answer.unwrap():
            return (yield from Attempt(step, value, kwargs))
    return (yield from Attempt(default, value, kwargs))


class RouterInput(TypedDict):
    key: str
    input: Any


class RouterRunnable(SerializableStep[RouterInput, Output]):
    """Send `input["input"]` to the step that `input["key"]` names.

    >>> RouterRunnable({"size": len}).invoke({"key": "size", "input": "ab"})
    2
    """

    runnables: Mapping[str, Runnable[Any, Output]]
    _run_kind = None

    def __init__(self, runnables: Mapping[str, Step[Any, Output]]) -> None:
        if not isinstance(runnables, Mapping):
            raise TypeError(f"RouterRunnable needs a dict of steps by key, but got {runnables!r}.")
        routes = FrozenDict({key: coerced(step) for key, step in runnables.items()})
        self._freeze(routes.values(), runnables=routes)

    def _build(self) -> Operations:
        routes = {key: operations(step) for key, step in self.runnables.items()}
        return planned(partial(routing, routes), [*routes.values()])


def routing(routes: Mapping[str, Operations], request: Value, kwargs: Keywords) -> Planning:
    if not (isinstance(request, Mapping) and "key" in request and "input" in request):
        raise ValueError(
            f"RouterRunnable needs {{'key': ..., 'input': ...}}, but got {reprlib.repr(request)}."
        )
    if request["key"] not in routes:
        raise ValueError(
            f"RouterRunnable has no route {request['key']!r}. Use one of {list(routes)}."
        )
    return (yield from Attempt(routes[request["key"]], request["input"], kwargs))
