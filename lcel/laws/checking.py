"""The laws, applied to your own step, your own combinator, or your own equation."""

from __future__ import annotations

import reprlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import partial
from itertools import product
from typing import Any, Final, Literal, TypeAlias, TypeVar

from hypothesis import strategies as st

from lcel import Runnable, RunnableLambda
from lcel.core.compiled import operations
from lcel.core.runnable import is_runnable
from lcel.laws import configs, faults, modes, outside, runs, strategies
from lcel.laws.base import Law, LawBroken, agree, law
from lcel.laws.calls import ASYNC, BATCHES, MODES, STREAMS, SYNC, see
from lcel.laws.probe import Witness

T = TypeVar("T")
Inputs: TypeAlias = Iterable[T] | st.SearchStrategy[T]
Case: TypeAlias = tuple[Law, dict[str, object]]

STEP_LAWS: Final[Mapping[Law, str]] = {
    modes.calls_are_independent: "the step keeps state, or its output has an id or a time in it",
    modes.stream_adds_up: "stream leaves out something that invoke does",
    modes.chunking_does_not_matter: "transform takes each chunk for a whole input",
    modes.async_equals_sync: "only one of two twin methods was changed",
    modes.batch_is_invoke_on_each: "batch reorders or drops inputs, or ignores return_exceptions",
    modes.batch_raises_an_inputs_error: "batch swallows an error, or wraps it in another",
    runs.handlers_change_nothing: "the step takes another path when it has callbacks",
    runs.runs_end_inside_their_parent: "a run is started with no try/finally to end it",
    outside.config_is_handed_on: "an inner step is called without the config, or with a new one",
    outside.configs_stay_apart: "batch takes config[0] for all of its inputs",
    outside.arguments_are_left_alone: "the config or the input is not copied before it is changed",
    outside.nothing_starts_unread: "the method is no generator, and does its work at once",
    outside.stopping_stops: "an except clause takes CancelledError or BaseException and goes on",
    outside.errors_pass_in_every_mode: "only one method has an except clause",
    outside.no_task_or_thread_remains: "a task or a thread is not stopped in a finally clause",
}
"""What `check_laws` runs, and the usual cause when each is broken."""

COMBINATOR_LAWS: Final[Mapping[Law, str]] = {
    **STEP_LAWS,
    modes.streams_are_lazy: "the inner step is started before the first chunk is asked for",
    configs.nested_calls_inherit: "work is moved to a thread or a task without its context",
    faults.nothing_is_left_behind: "an inner stream is not closed, or a task is not awaited",
    faults.runs_end_despite_faults: "an inner stream is dropped and not closed",
    faults.interrupts_pass: "an except clause takes BaseException",
    faults.cancellation_passes: "an except clause takes CancelledError and goes on",
    faults.next_call_works: "a fault leaves a lock held, or half a result kept",
}
"""What `check_combinator` runs. It can see inside the step, since it makes that itself."""

_DRAWN: Final = 60
"""How many inputs a strategy is asked for."""


def check_laws(
    runnable: Runnable[T, object], inputs: Inputs[T], *, skip: Iterable[str] = ()
) -> None:
    """Raise `LawBroken` unless `runnable` keeps every law that can be seen from outside it.

    >>> check_laws(RunnableLambda(int), ["7", "seven"])

    `inputs` is a list or a Hypothesis strategy. One on which the step raises is a good test too.
    There are hundreds of calls, so give a step that calls a service a stand-in for that.
    `skip` names laws not to check.
    """
    __tracebackhide__ = True
    _require_steps("check_laws", runnable)
    inputs, usable = _inputs("check_laws", inputs), _usable(runnable)

    def check(run: Callable[..., None]) -> None:
        def holds(cases: Iterable[Case]) -> None:
            for each, case in cases:
                run(each, partial(each, step=runnable, **case))

        tried: list[object] = []
        _search(inputs, _DRAWN // 2, tried.append)
        few = _telling(runnable, usable[0], tried)
        _search(inputs, _DRAWN, lambda x: holds(_of_one_input(x, usable)))
        holds(_of_several(tried if isinstance(inputs, list) else few, usable))
        if not isinstance(inputs, list):
            lists = st.lists(inputs, min_size=2, max_size=4)
            _search(lists, _DRAWN // 4, lambda some: holds(_of_a_batch(some, usable)))
        for x in few:
            holds(_of_conduct(x, usable))
        holds(_of_stopping(few[0], usable))

    _explained(check, STEP_LAWS, skip)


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
    _require_steps("check_combinator", wrap(RunnableLambda(str)))

    def check(run: Callable[..., None]) -> None:
        for each in COMBINATOR_LAWS:
            wrapped = each.given["step"].map(wrap)
            run(each, partial(each.check, examples=examples, step=wrapped))

    _explained(check, COMBINATOR_LAWS, skip)


@law(
    left=strategies.pipelines(),
    right=strategies.pipelines(),
    mode=strategies.modes(),
    pieces=strategies.chunk_streams(),
)
def steps_are_equal(left: Runnable, right: Runnable, mode: str, pieces: list[object]) -> None:
    """`left` = `right`: in each mode they give the same chunks or outputs, and the same error."""
    options = {"return_exceptions": True} if mode in BATCHES else {}  # Or errors would race.
    agree(see(left, mode, pieces, **options), see(right, mode, pieces, **options), mode)


def check_equal(
    left: Runnable[T, object], right: Runnable[T, object], inputs: Inputs[T]
) -> Literal[True]:
    """`True` if no mode tells the steps apart on `inputs`. If one does, it raises `LawBroken`.

    >>> check_equal(RunnableLambda(int) | abs, RunnableLambda(lambda x: abs(int(x))), ["-7", "x"])
    True
    """
    __tracebackhide__ = True
    _require_steps("check_equal", left, right)
    inputs = _inputs("check_equal", inputs)
    usable, xs = max(_usable(left), _usable(right), key=len), list[object]()

    def holds(x: object) -> None:
        xs.append(x)
        for mode in usable:
            cuts = [[x], list(x)] if "transform" in mode and isinstance(x, str) and x else [[x]]
            for pieces in [[x], [xs[0], x]] if mode in BATCHES else cuts:
                steps_are_equal(left=left, right=right, mode=mode, pieces=pieces)

    def check(_: object) -> None:
        _search(inputs, _DRAWN, holds)
        _telling(left, usable[0], xs)

    _explained(check, {}, ())
    return True


# The cases of `check_laws`. Single inputs come first, so that the first to fail is a small one.


def _of_one_input(x: object, usable: Sequence[str]) -> Iterator[Case]:
    yield modes.calls_are_independent, {"mode": usable[0], "x": x}
    for mode in usable:
        if mode in STREAMS:
            yield modes.stream_adds_up, {"mode": mode, "x": x}
        if "transform" in mode and isinstance(x, str) and len(x) > 1:
            yield modes.chunking_does_not_matter, {"mode": mode, "chunks": list(x)}
        if mode in SYNC:
            yield modes.async_equals_sync, {"mode": mode, "x": x}


def _of_a_batch(xs: Sequence[object], usable: Sequence[str]) -> Iterator[Case]:
    for mode in (mode for mode in usable if mode in BATCHES):
        yield modes.batch_is_invoke_on_each, {"mode": mode, "xs": xs}
        yield modes.batch_raises_an_inputs_error, {"mode": mode, "xs": xs}


def _of_several(xs: Sequence[object], usable: Sequence[str]) -> Iterator[Case]:
    for each in (xs, [], [*xs[::-1], xs[0]]):  # None, another order, and a repeat.
        yield from _of_a_batch(each, usable)
    for mode in usable:
        for x in xs:
            yield runs.handlers_change_nothing, {"mode": mode, "x": x, "handlers": [Witness()]}
        for pieces in [xs] if mode in BATCHES else [[x] for x in xs]:
            case = {"mode": mode, "pieces": pieces, "handlers": [Witness()]}
            yield runs.runs_end_inside_their_parent, dict(case)


def _of_conduct(x: object, usable: Sequence[str]) -> Iterator[Case]:
    for mode in usable:
        case = {"mode": mode, "x": x}
        if mode in STREAMS:
            yield outside.nothing_starts_unread, case
        if mode in BATCHES:
            yield outside.configs_stay_apart, case
        yield outside.config_is_handed_on, case
        yield outside.arguments_are_left_alone, case
        yield outside.errors_pass_in_every_mode, case
        yield outside.no_task_or_thread_remains, {**case, "at": None}


def _of_stopping(x: object, usable: Sequence[str]) -> Iterator[Case]:
    for mode, at in product(usable, range(4)):
        yield outside.stopping_stops, {"mode": mode, "x": x, "at": at}
        yield outside.no_task_or_thread_remains, {"mode": mode, "x": x, "at": at}


# What the three checks share.


def _require_steps(who: str, *steps: object) -> None:
    for step in steps:
        if not is_runnable(step):
            raise TypeError(
                f"{who} needs a Runnable, but got {reprlib.repr(step)}. "
                "Pass an instance, or wrap a function in RunnableLambda."
            )


def _inputs(who: str, inputs: Inputs[T]) -> list[Any] | st.SearchStrategy[Any]:
    if isinstance(inputs, st.SearchStrategy):
        return inputs
    if isinstance(inputs, str | bytes | Mapping) or not isinstance(inputs, Iterable):
        raise TypeError(
            f"{who} takes a strategy or a list of inputs, but got {reprlib.repr(inputs)}. "
            "Put it in a list."
        )
    if not (listed := list(inputs)):
        raise ValueError(f"{who} got no inputs, so it could not fail. Give it at least one.")
    return listed


def _usable(step: Runnable) -> Sequence[str]:
    return ASYNC if operations(step).async_only else MODES


def _telling(step: Runnable, mode: str, xs: Sequence[object]) -> list[object]:
    """A few inputs: the first that works, the first that fails, and others that work."""
    errors = [see(step, mode, [x]).error for x in xs]
    working = [x for x, error in zip(xs, errors) if error is None]
    if not working:
        raise ValueError(
            f"{mode} raised on every input, last {errors[-1]!r}, so the laws would hold for no "
            "good reason. Give at least one input that works."
        ) from errors[-1]
    failing = [x for x, error in zip(xs, errors) if error is not None]
    return [working[0], *failing[:1], *working[1:][-2:]]


def _search(inputs: Inputs[Any], examples: int, test: Callable[[Any], None]) -> None:
    """Test each of a list, or search a strategy for the smallest input that fails."""
    __tracebackhide__ = True
    if not isinstance(inputs, st.SearchStrategy):
        for x in inputs:
            test(x)
        return
    try:
        Law(lambda x: test(x), {"x": inputs}).check(examples=examples)
    except LawBroken as found:
        smallest = found.__cause__ or found
    else:
        return
    raise smallest


def _explained(check: Callable[..., None], laws: Mapping[Law, str], skip: Iterable[str]) -> None:
    """Carry out `check`, which is given a function that tries a law unless it is to be skipped."""
    __tracebackhide__ = True
    names, skipped = {each.name for each in laws}, {skip} if isinstance(skip, str) else set(skip)
    if unknown := skipped - names:
        raise ValueError(f"Cannot skip {min(unknown)!r}: the laws here are {sorted(names)}.")

    def run(each: Law, test: Callable[[], None]) -> None:
        try:
            if each.name not in skipped:
                test()
        except LawBroken as broken:
            broken.add_note(
                f"The usual cause: {laws[each]}. Outputs are compared with ==. "
                f"If the difference is meant, pass skip=[{each.name!r}]."
            )
            raise

    with ThreadPoolExecutor(1) as thread:  # The caller's may already be running an event loop.
        thread.submit(copy_context().run, check, run).result()
