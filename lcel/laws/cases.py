"""Which laws are tried on someone's own step, and on which cases."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import product
from typing import Final, NamedTuple

from lcel import Runnable
from lcel.core.compiled import operations
from lcel.laws import configs, faults, modes, outside, runs
from lcel.laws.base import Law, LawBroken
from lcel.laws.calls import ASYNC, BATCHES, MODES, STREAMS, SYNC, copied, see
from lcel.laws.probe import Fault, Witness


class Check(NamedTuple):
    """A law, the usual cause when it is broken, and the modes that it speaks of."""

    law: Law
    cause: str
    modes: Sequence[str] = MODES

    @contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except LawBroken as broken:
            advice = f"If the difference is meant, pass skip=[{self.law.name!r}]."
            broken.add_note(f"The usual cause: {self.cause}. {advice}")
            raise


# fmt: off
OF_AN_INPUT: Final = (
    Check(outside.input_is_left_alone, "the input is not copied before it is changed"),
    Check(modes.calls_are_independent, "the step keeps state, or its output has an id or a time",
          ("invoke", "ainvoke")),
    Check(modes.stream_adds_up, "stream leaves out something that invoke does", STREAMS),
    Check(modes.chunking_does_not_matter, "transform takes each chunk for a whole input",
          ("transform", "atransform")),
    Check(modes.async_equals_sync, "only one of two twin methods was changed", SYNC),
)
OF_A_BATCH: Final = (
    Check(modes.batch_is_invoke_on_each,
          "batch reorders or drops inputs, or ignores return_exceptions", BATCHES),
    Check(modes.batch_raises_an_inputs_error,
          "batch swallows an error, or wraps it in another", BATCHES),
)
OF_A_CALL: Final = (
    Check(runs.handlers_change_nothing, "the step takes another path when it has callbacks"),
    Check(runs.runs_end_inside_their_parent, "a run is started with no try/finally to end it"),
    Check(outside.config_is_handed_on,
          "an inner step gets a new config, or on another thread none"),
    Check(outside.configs_stay_apart, "batch takes config[0] for all of its inputs", BATCHES),
    Check(outside.config_is_left_alone, "the config is not copied before it is changed"),
    Check(outside.run_id_is_used_once, "two inner calls get the same config, with its run_id"),
    Check(outside.keywords_are_handed_on, "a method takes **kwargs and does not pass them on"),
    Check(outside.slow_input_keeps_its_place, "outputs are numbered as they finish", BATCHES),
    Check(outside.max_concurrency_is_heeded, "batch has its own pool or gather", BATCHES),
    Check(outside.nothing_starts_unread,
          "the method is no generator, and does its work at once", STREAMS),
    Check(outside.errors_pass_in_every_mode, "only one method has an except clause"),
)
OF_A_STOPPED_CALL: Final = (
    Check(outside.stopping_stops,
          "an except clause takes CancelledError or BaseException and goes on"),
    Check(outside.no_task_or_thread_remains, "a task or a thread is not stopped in a finally"),
    Check(outside.closing_ends_the_runs, "an inner stream is kept, and never closed",
          ("stream", "transform")),
)
OF_A_STEP: Final = (*OF_AN_INPUT, *OF_A_BATCH, *OF_A_CALL, *OF_A_STOPPED_CALL)

# These look inside the step that a combinator is given.
OF_A_FAULT: Final = (
    Check(faults.nothing_is_left_behind, "an inner stream is not closed, or a task is not awaited"),
    Check(faults.runs_end_despite_faults, "an inner stream is dropped and not closed"),
)
OF_A_COMBINATOR: Final = (
    *OF_A_STEP,
    *OF_A_FAULT,
    Check(modes.streams_are_lazy, "the inner step is started before the first chunk is asked for"),
    Check(configs.nested_calls_inherit, "work is moved to a thread or a task without its context"),
    Check(faults.interrupts_pass, "an except clause takes BaseException"),
    Check(faults.cancellation_passes, "an except clause takes CancelledError and goes on"),
    Check(faults.next_call_works, "a fault leaves a lock held, or half a result kept"),
)
# fmt: on


def modes_of(step: Runnable, x: object) -> Sequence[str]:
    """All ten, unless the step has no sync form."""
    error = see(step, "invoke", [copied(x)]).error
    return ASYNC if operations(step).async_only or type(error) is NotImplementedError else MODES


def try_on(
    step: Runnable, usable: Sequence[str], xs: Sequence[object], checks: Iterable[Check]
) -> None:
    """Try each law on every combination of the values that `xs` suggest for its arguments."""
    __tracebackhide__ = True
    for check in checks:
        for mode in (mode for mode in check.modes if mode in usable):
            values = _values(step, mode, xs)
            for case in product(*(values[name] for name in check.law.given)):
                with check.explained():
                    check.law(**dict(zip(check.law.given, case)))


def _values(step: Runnable, mode: str, xs: Sequence[object]) -> dict[str, Sequence[object]]:
    """The values to try for each argument that a law may have."""
    spelled_out = [list(x) for x in xs if isinstance(x, str) and len(x) > 1]
    one_by_one = [[x] for x in xs]
    return {
        "step": [step],
        "mode": [mode],
        "x": xs,
        "xs": [xs],
        "chunks": spelled_out,
        "pieces": [xs] if mode in BATCHES else one_by_one,
        "handlers": [[Witness()]],
        "at": range(4),
        "faults": [[Fault(kind, at)] for kind in ("close", "error", "cancel") for at in range(6)],
    }
