"""The laws, applied to your own step, your own combinator, or your own equation."""

from __future__ import annotations

import reprlib
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, Final, Literal, TypeAlias, TypeVar

from hypothesis import strategies as st

from lcel import AddableDict, Runnable, RunnableGenerator
from lcel.core.runnable import is_runnable
from lcel.laws import cases, steps, strategies
from lcel.laws.base import agree, law, search
from lcel.laws.calls import BATCHES, MODES, Seen, see
from lcel.laws.cases import Check, modes_of, try_on
from lcel.laws.loops import on_one_loop

T = TypeVar("T")
Inputs: TypeAlias = Iterable[T] | st.SearchStrategy[T]
Given: TypeAlias = list[Any] | st.SearchStrategy[Any]

_DRAWN: Final = 60
"""How many inputs a strategy is asked for."""
_LONG_BATCH: Final = 40
"""More inputs than the 32 that run at once by default."""


def check_laws(
    runnable: Runnable[T, object], inputs: Inputs[T], *, skip: Iterable[str] = ()
) -> None:
    """Raise `LawBroken` unless `runnable` keeps every law that can be seen from outside it.

    >>> from lcel import RunnableLambda
    >>> check_laws(RunnableLambda(int), ["7", "seven"])

    `inputs` is a list or a Hypothesis strategy. One on which the step raises is a good test too.
    There are hundreds of calls, so give a step that calls a service a stand-in for that.
    `skip` names laws not to check.
    """
    __tracebackhide__ = True
    _require_steps("check_laws", runnable)
    given = _given("check_laws", inputs)
    checks = _without(skip, cases.OF_A_STEP)
    on_one_loop(partial(_check_step, runnable, given, checks))


def _check_step(step: Runnable, inputs: Given, checks: Collection[Check]) -> None:
    """Single inputs come first, so that the first case to fail is a small one."""
    __tracebackhide__ = True

    def holds(group: Iterable[Check], xs: Sequence[object]) -> None:
        if not usable:  # A strategy has no input to find that out with until it is drawn from.
            usable.extend(modes_of(step, xs[0]))
        try_on(step, usable, xs, (check for check in group if check in checks))

    usable: list[str] = []
    few = _few_of(step, _each(inputs, lambda x: holds(cases.OF_AN_INPUT, [x])))
    whole = inputs if isinstance(inputs, list) else few
    with_a_repeat = [*few[::-1], few[-1]]
    long = (few * _LONG_BATCH)[:_LONG_BATCH]
    for xs in (few[:2], whole, [], with_a_repeat, long):
        holds(cases.OF_A_BATCH, xs)
    if not isinstance(inputs, list):
        batches = st.lists(inputs, min_size=2, max_size=4)
        search(batches, partial(holds, cases.OF_A_BATCH), _DRAWN // 6)
    holds(cases.OF_A_CALL, few)
    holds(cases.OF_A_STOPPED_CALL, few[:2])


def check_combinator(
    wrap: Callable[[Runnable[str, str]], Runnable[str, object]],
    *,
    examples: int = 30,
    skip: Iterable[str] = (),
) -> None:
    """Raise `LawBroken` unless `wrap(step)` keeps the laws, around generated pipelines and faults.

    >>> check_combinator(lambda step: step.with_config(tags=["mine"]), examples=3)
    """
    __tracebackhide__ = True
    if not callable(wrap):
        raise TypeError(
            f"check_combinator needs a function from a step to a step, but got "
            f"{reprlib.repr(wrap)}. Write lambda step: ..., or for one step use check_laws."
        )
    simple = wrap(steps.refuse_b | RunnableGenerator(steps.spell, steps.aspell))
    _require_steps("check_combinator", simple)
    checks = _without(skip, cases.OF_A_COMBINATOR)

    def check_all() -> None:
        _check_step(simple, ["b", "xy", "xyz"], checks)
        of_a_fault = [check for check in cases.OF_A_FAULT if check in checks]
        try_on(simple, modes_of(simple, "x"), ["yx"], of_a_fault)
        for check in checks:
            with check.explained():
                check.law.check(examples=examples, step=check.law.given["step"].map(wrap))

    on_one_loop(check_all)


@law(
    left=strategies.pipelines(),
    right=strategies.pipelines(),
    mode=strategies.modes(),
    pieces=strategies.chunk_streams(),
)
def steps_are_equal(left: Runnable, right: Runnable, mode: str, pieces: list[object]) -> None:
    """`left` = `right`: in each mode they give the same chunks or outputs, and the same error."""

    def seen(step: Runnable) -> Seen:
        if mode in BATCHES:
            return see(step, mode, pieces, return_exceptions=True)  # Or errors would race.
        result = see(step, mode, pieces)
        if all(isinstance(chunk, AddableDict) for chunk in result.items):
            result.items.sort(key=lambda row: [*map(str, row)])  # A parallel's branches race.
        return result

    agree(seen(left), seen(right), mode)


def check_equal(
    left: Runnable[T, object],
    right: Runnable[T, object],
    inputs: Inputs[T],
    *,
    modes: Collection[str] = MODES,
) -> Literal[True]:
    """`True` if no mode tells the steps apart on `inputs`. If one does, it raises `LawBroken`.

    >>> from lcel import RunnableLambda
    >>> check_equal(RunnableLambda(int) | abs, RunnableLambda(lambda x: abs(int(x))), ["-7", "x"])
    True

    `modes` names the methods to compare. `["invoke"]` asks only about whole outputs.
    """
    __tracebackhide__ = True
    _require_steps("check_equal", left, right)
    given = _given("check_equal", inputs)
    earlier = list[object]()
    if not modes or not set(modes) <= set(MODES):
        raise ValueError(f"Got modes={modes!r}, but it must be a list of some of {list(MODES)}.")

    def holds(x: object) -> None:
        usable = {*modes_of(left, x), *modes_of(right, x)}
        if usable.isdisjoint(modes):
            raise ValueError(f"Both steps are async, so {modes!r} shows nothing. Add 'ainvoke'.")
        for mode in (mode for mode in modes if mode in usable):
            tries: list[list[object]] = [[x]]
            if mode in BATCHES:
                tries.append([*earlier[:1], x])
            elif "transform" in mode and isinstance(x, str) and x:
                tries.append(list(x))  # Each letter as a chunk.
            for pieces in tries:
                steps_are_equal(left=left, right=right, mode=mode, pieces=pieces)
        earlier.append(x)

    on_one_loop(lambda: _few_of(left, _each(given, holds)))
    return True


def _each(inputs: Given, test: Callable[[object], None]) -> list[object]:
    """Test all of a list, or some of a strategy, so that the smallest fails. Give those tried."""
    __tracebackhide__ = True
    tried: list[object] = []

    def recorded(x: object) -> None:
        tried.append(x)
        test(x)

    if isinstance(inputs, list):
        for x in sorted(inputs, key=lambda x: len(repr(x))):
            recorded(x)
    else:
        search(inputs, recorded, _DRAWN)
    return tried


def _few_of(step: Runnable, xs: Sequence[object]) -> list[object]:
    """The last input that works, the first that fails, and the first two others that work."""
    mode = modes_of(step, xs[0])[0]
    errors = [see(step, mode, [x]).error for x in xs]
    working = [x for x, error in zip(xs, errors) if error is None]
    if not working:
        raise ValueError(
            f"{mode} raised on every input, last {errors[-1]!r}, so the laws would hold for no "
            "good reason. Give at least one input that works."
        ) from errors[-1]
    failing = [x for x, error in zip(xs, errors) if error is not None]
    return [working[-1], *failing[:1], *working[:-1][:2]]


# Arguments.


def _require_steps(who: str, *steps: object) -> None:
    for step in steps:
        if not is_runnable(step):
            raise TypeError(
                f"{who} needs a Runnable, but got {reprlib.repr(step)}. "
                "Pass an instance, or wrap a function in RunnableLambda."
            )


def _given(who: str, inputs: Inputs[T]) -> Given:
    if isinstance(inputs, st.SearchStrategy):
        return inputs
    if isinstance(inputs, str | bytes | Mapping) or not isinstance(inputs, Iterable):
        raise TypeError(
            f"{who} takes a strategy or a list of inputs, but got {reprlib.repr(inputs)}. "
            + ("Call it, as in st.text()." if callable(inputs) else "Put it in a list.")
        )
    if not (listed := list(inputs)):
        raise ValueError(f"{who} got no inputs, so it could not fail. Give it at least one.")
    return listed


def _without(skip: Iterable[str], checks: Sequence[Check]) -> list[Check]:
    names = [check.law.name for check in checks]
    skipped = {skip} if isinstance(skip, str) else set(skip)
    if unknown := skipped.difference(names):
        raise ValueError(f"Cannot skip {min(unknown)!r}: the laws here are {sorted(names)}.")
    return [check for check in checks if check.law.name not in skipped]
