"""The laws that any Runnable should keep, applied to yours."""

from __future__ import annotations

import reprlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeAlias, TypeVar

from lcel import Runnable
from lcel.core.compiled import operations
from lcel.core.runnable import is_runnable
from lcel.laws import modes, runs
from lcel.laws.base import Law, LawBroken
from lcel.laws.calls import ASYNC, MODES, STREAMS, SYNC, see
from lcel.laws.probe import Witness

T = TypeVar("T")
Case: TypeAlias = tuple[Law, dict[str, object]]


def check_laws(
    runnable: Runnable[T, object], inputs: Iterable[T], *, skip: Iterable[str] = ()
) -> None:
    """Raise `LawBroken` unless all ways to call `runnable` agree on each of `inputs`.

    >>> from lcel import RunnableLambda
    >>> check_laws(RunnableLambda(int), ["7", "seven"])

    An input on which it raises is a good test too. Each is used about 80 times, so give a
    runnable that calls a service a stand-in for that. `skip` names laws not to check.
    """
    __tracebackhide__ = True
    if not is_runnable(runnable):
        raise TypeError(
            f"check_laws needs a Runnable, but got {reprlib.repr(runnable)}. "
            "Pass an instance, or wrap a function in RunnableLambda."
        )
    if isinstance(inputs, str | bytes | Mapping) or not isinstance(inputs, Iterable):
        raise TypeError(
            f"check_laws takes a list of inputs, but got {reprlib.repr(inputs)}. Put it in a list, "
            "or for a strategy write @given(x=...) and check_laws(runnable, [x])."
        )
    names = {law.name for law, _ in _cases(runnable, ["ab"], MODES)}
    skipped = {skip} if isinstance(skip, str) else set(skip)
    if unknown := skipped - names:
        raise ValueError(f"Cannot skip {min(unknown)!r}: the laws here are {sorted(names)}.")
    xs = list(inputs)
    with ThreadPoolExecutor(1) as thread:  # The caller's may already be running an event loop.
        thread.submit(copy_context().run, _check, runnable, xs, skipped).result()


def _check(step: Runnable, xs: Sequence[object], skipped: set[str]) -> None:
    __tracebackhide__ = True
    usable = ASYNC if operations(step).async_only else MODES
    if not xs:
        raise ValueError("check_laws got no inputs, so it could not fail. Give it at least one.")
    if all((error := see(step, usable[0], [x]).error) is not None for x in xs):
        raise ValueError(
            f"{usable[0]} raised on every input, last {error!r}, so the laws would hold for no "
            "good reason. Give check_laws at least one input that works."
        ) from error
    for law, case in _cases(step, xs, usable):
        try:
            if law.name not in skipped:
                law(step=step, **case)
        except LawBroken as broken:
            broken.add_note(
                "Outputs are compared with ==, so pipe the step into a function that drops ids "
                f"and times. If the difference is meant, pass skip=[{law.name!r}]."
            )
            raise


def _cases(step: Runnable, xs: Sequence[object], usable: Sequence[str]) -> Iterator[Case]:
    """Single inputs come first, so that the first case to fail is a small one."""
    for x in xs:
        yield modes.calls_are_independent, {"mode": usable[0], "x": x}
        for mode in usable:
            if mode in STREAMS:
                yield modes.stream_adds_up, {"mode": mode, "x": x}
            if "transform" in mode and isinstance(x, str) and len(x) > 1:
                yield modes.chunking_does_not_matter, {"mode": mode, "chunks": list(x)}
            if mode in SYNC:
                yield modes.async_equals_sync, {"mode": mode, "x": x}
            yield runs.handlers_change_nothing, {"mode": mode, "x": x, "handlers": [Witness()]}
    for mode in usable:
        if "batch" in mode:
            for each in (xs, [], [*xs[::-1], xs[0]]):  # None, another order, and a repeat.
                yield modes.batch_is_invoke_on_each, {"mode": mode, "xs": each}
            yield modes.batch_raises_an_inputs_error, {"mode": mode, "xs": xs}
        for pieces in [xs] if "batch" in mode else [[x] for x in xs]:
            case = {"mode": mode, "pieces": pieces, "handlers": [Witness()]}
            yield runs.runs_end_inside_their_parent, dict(case)
