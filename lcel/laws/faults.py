"""Laws that hold when something goes wrong at any point of a call."""

from __future__ import annotations

import asyncio
import logging
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from hypothesis import strategies as st

from lcel import Runnable, RunnableGenerator, RunnableLambda, RunnableParallel
from lcel.concurrency.links import causes
from lcel.laws import steps, strategies
from lcel.laws.base import agree, law, require
from lcel.laws.calls import ASYNC, STREAMS, SYNC, Seen, see
from lcel.laws.probe import PATIENCE, Event, Fault, Injected, Kind, Probe, Witness, probe
from lcel.laws.runs import well_nested
from lcel.laws.strategies import chunk_streams, entered_by_lcel, modes, pipelines, texts, witnesses

_ANY_CALL = {
    "step": pipelines("anywhere"),
    "mode": modes(),
    "pieces": chunk_streams(),
    "faults": strategies.faults(),
    "handlers": witnesses(),
}
_SAFE_CALL = {**_ANY_CALL, "step": pipelines("never")}


class _Log(logging.Handler):
    """Keeps the errors that lcel logs, with their causes."""

    def __init__(self, watcher: Probe) -> None:
        super().__init__()
        self.watcher = watcher
        self.errors: list[BaseException] = []

    def emit(self, record: logging.LogRecord) -> None:
        with self.watcher.changed:
            self.errors += causes(record.exc_info[1] if record.exc_info else None)
            self.watcher.changed.notify_all()


@contextmanager
def _struck(
    step: Runnable,
    mode: str,
    pieces: Sequence[object],
    faults: Sequence[Fault],
    handlers: Sequence[Witness],
) -> Iterator[tuple[Seen, Probe, _Log]]:
    """Make a call under `faults`. The block runs as soon as that has returned or raised."""
    logger = logging.getLogger("lcel")
    watcher = Probe(*faults)
    logger.addHandler(log := _Log(watcher))
    try:
        with watcher.watching():
            seen = see(step, mode, pieces, {"callbacks": handlers})
        yield seen, watcher, log
    finally:
        logger.removeHandler(log)


@law(**_ANY_CALL)
def nothing_is_left_behind(
    step: Runnable, mode: str, pieces: list[str], faults: list[Fault], handlers: list[Witness]
) -> None:
    """However a call ends, it leaves no task, no running step and no open generator."""
    with _struck(step, mode, pieces, faults, handlers) as (_, watcher, _):
        agree(watcher.left_behind, [], f"tasks and steps still running after {mode}")
        if mode in SYNC:
            agree(watcher.unfinished, 0, "unfinished steps")
        require(watcher.comes_true(lambda: not watcher.unfinished), "a step on a thread is open")


@law(**_ANY_CALL | {"handlers": witnesses(1)})
def runs_end_despite_faults(
    step: Runnable, mode: str, pieces: list[str], faults: list[Fault], handlers: list[Witness]
) -> None:
    """However a call ends, every handler hears each run end once, inside its parent."""
    with _struck(step, mode, pieces, faults, handlers):
        for handler in handlers:
            well_nested(handler)


@law(**_ANY_CALL | {"step": pipelines("anywhere", recovering=False)})
def no_error_is_lost(
    step: Runnable, mode: str, pieces: list[str], faults: list[Fault], handlers: list[Witness]
) -> None:
    """An error that no step handles is raised, or on the raised one's chain, or logged."""
    with _struck(step, mode, pieces, faults, handlers) as (seen, watcher, log):

        def lost() -> list[BaseException]:
            kept = [*causes(seen.error), *log.errors]
            return [e for e in watcher.raised if isinstance(e, Exception) and e not in kept]

        watcher.comes_true(lambda: not watcher.unfinished and not lost())
        agree(lost(), [], "lost errors")


@law(**_SAFE_CALL | {"faults": strategies.faults("interrupt", most=1)})
def interrupts_pass(
    step: Runnable, mode: str, pieces: list[str], faults: list[Fault], handlers: list[Witness]
) -> None:
    """A `KeyboardInterrupt` reaches the caller: nothing retries it or falls back."""
    with _struck(step, mode, pieces, faults, handlers) as (seen, watcher, _):
        agree(seen.error, next((e for e in watcher.raised if not isinstance(e, Exception)), None))


@law(**_SAFE_CALL | {"mode": modes(*ASYNC), "faults": strategies.faults("cancel", "timeout")})
def cancellation_passes(
    step: Runnable, mode: str, pieces: list[str], faults: list[Fault], handlers: list[Witness]
) -> None:
    """A call that is cancelled or timed out raises that, and never gives a result instead."""
    with _struck(step, mode, pieces, faults, handlers) as (seen, watcher, _):
        agree(isinstance(seen.error, asyncio.CancelledError | TimeoutError), watcher.stopped)


@law(mode=modes(*ASYNC), leaving=st.sampled_from(["cancel", "timeout"]), rest=pipelines("never"))
def no_step_starts_after_its_caller_left(mode: str, leaving: Kind, rest: Runnable) -> None:
    """A function on a thread finishes when its call is cancelled, and no step after it starts."""
    left = threading.Event()
    finished = threading.Event()

    def outlast(x: str) -> str:
        probe().stop(leaving)
        left.wait(PATIENCE)
        return x

    def on_a_thread(x: str) -> object:
        try:
            return RunnableParallel(k=outlast | rest | steps.mark, l=steps.same).invoke(x)
        finally:
            finished.set()

    with _struck(RunnableLambda(on_a_thread), mode, ["x"], [], []) as (_, watcher, _):
        left.set()
        finished.wait(PATIENCE)
        agree(watcher.points, [])


@law(**_ANY_CALL | {"step": pipelines()})
def next_call_works(
    step: Runnable, mode: str, pieces: list[str], faults: list[Fault], handlers: list[Witness]
) -> None:
    """After a fault, a call gives what it gave before."""
    before = see(step, mode, pieces[:1])
    with _struck(step, mode, pieces, faults, handlers):
        agree(see(step, mode, pieces[:1]), before)


@law(step=pipelines(), mode=modes(*STREAMS), x=texts(), count=st.integers(0, 4))
def closing_keeps_a_prefix(step: Runnable, mode: str, x: str, count: int) -> None:
    """A stream that is closed after `n` chunks has given its first `n`, and raises nothing."""
    whole = see(step, mode, [x])
    with _struck(step, mode, [x], [Fault("close", count)], []) as (seen, _, _):
        if count > len(whole.items):  # It ended, or raised, before it could be closed.
            agree(seen, whole)
        else:
            agree(seen, Seen(lambda: whole.items[:count]))


@law(mode=modes(*STREAMS), handlers=witnesses())
def closing_reaches_every_step(mode: str, handlers: list[Witness]) -> None:
    """If a step raises as its stream is closed, the caller gets that, and the others close too."""

    def stubborn(chunks: Iterator[str]) -> Iterator[str]:
        try:
            yield next(chunks)
        finally:
            raise Injected("closing")

    step = RunnableGenerator(steps.spell, steps.aspell) | RunnableGenerator(stubborn)
    with _struck(step, mode, ["xy"], [Fault("close", 1)], handlers) as (seen, watcher, _):
        agree((type(seen.error), watcher.unfinished), (Injected, 0))


class _Failing(Witness):
    def hear(self, event: Event) -> None:
        self.keep(event)
        raise Injected(event.kind)


@law(step=pipelines(), mode=modes(), x=texts())
def failing_handler_changes_nothing(step: Runnable, mode: str, x: str) -> None:
    """Unless it sets `raise_error`, a handler's errors are logged and change no result."""
    handler = _Failing()
    handler.raise_error = False
    with _struck(step, mode, [x], [], [handler]) as (seen, _, log):
        agree(seen, see(step, mode, [x]))
        agree(sum(isinstance(error, Injected) for error in log.errors), len(handler.events))


_SENSELESS = st.sampled_from(
    [
        *(("tags", "a"), ("metadata", 1), ("configurable", 1), ("executor", 1)),
        *(("callbacks", 1), ("callbacks", [1]), ("callbacks", [Witness])),
        *(("max_concurrency", 0), ("max_concurrency", "1"), ("recursion_limit", -1)),
    ]
)


@law(step=entered_by_lcel(), mode=modes(), setting=_SENSELESS)
def senseless_config_is_refused(step: Runnable, mode: str, setting: tuple[str, object]) -> None:
    """A config with a senseless value is refused by that key's name, before any step starts."""
    with Probe().watching() as watcher:
        error = see(step, mode, ["x"], dict([setting])).error
    require(isinstance(error, TypeError | ValueError) and setting[0] in str(error), repr(error))
    agree(watcher.points, [])
