"""Laws that look at a step only from outside, through a handler, so they hold for anyone's step."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import AsyncIterator, Iterator
from uuid import UUID, uuid4

from hypothesis import strategies as st

from lcel import Runnable, RunnableConfig, RunnableLambda, RunnablePassthrough, RunnablePick
from lcel.laws.base import agree, alike, law, require
from lcel.laws.calls import (
    ASYNC,
    BATCHES,
    STREAMS,
    SYNC,
    Raised,
    copied,
    outcome,
    see,
    twin_of_invoke,
)
from lcel.laws.loops import run
from lcel.laws.probe import GRACE, Event, Fault, Probe, Witness
from lcel.laws.runs import heard, well_nested
from lcel.laws.strategies import modes, pipelines, texts
from lcel.runtime.functions import takes


class _Dawdler(Witness):
    """It holds up the first run until another input has overtaken it, or for so many naps."""

    def __init__(self, naps: int) -> None:
        super().__init__()
        self.naps = naps

    async def hear(self, event: Event) -> None:
        mine = event._replace(details={**event.details, "task": asyncio.current_task()})
        self.keep(mine)
        await asyncio.sleep(0)
        if self.events[0] is not mine:
            return
        for _ in range(self.naps):
            ended = [each.details["parent_run_id"] for each in self.events if each.kind != "start"]
            await asyncio.sleep(0.005)
            if None in ended:  # A run with no parent has ended, so another input is through.
                return


def _marked(mark: str, witness: Witness) -> RunnableConfig:
    """A config of which a handler can see each part, since `model` is copied into `metadata`."""
    settings: RunnableConfig = {"metadata": {"mark": mark}, "configurable": {"model": mark}}
    return {**settings, "tags": [mark], "callbacks": [witness]}


def _require_marks(witness: Witness, mark: str, mode: str) -> None:
    for start in (event.details for event in witness.events if event.kind == "start"):
        problem = f"under {mode}, the run {start['name']!r} lacks the call's"
        require(mark in start["tags"], f"{problem} tags")
        require(start["metadata"].get("mark") == mark, f"{problem} metadata")
        require("model" in start["metadata"], f"{problem} configurable")


@law(step=pipelines(), mode=modes(), x=texts())
def config_is_handed_on(step: Runnable, mode: str, x: object) -> None:
    """Every run inside a call has that call's handlers, tags, metadata and `configurable`."""
    given = Witness()
    around = Witness()
    # A run that is not handed the config inherits the caller's, so the handler around hears it.
    caller = RunnableLambda(lambda _: see(step, mode, [x], _marked("given", given)), name="caller")
    caller.invoke(None, {"callbacks": [around]})
    stray = [event.details["name"] for event in around.events[1:] if event.kind == "start"]
    agree(stray, [], f"runs under {mode} that were not given the config")
    _require_marks(given, "given", mode)
    require(given.events or not heard(step, "invoke", x), f"only invoke has runs, and not {mode}")


@law(step=pipelines(), mode=modes(*BATCHES), x=texts())
def configs_stay_apart(step: Runnable, mode: str, x: object) -> None:
    """In a batch with a config for each input, the handlers of each hear of that input alone."""
    witnesses = {"first": Witness(), "second": Witness()}
    configs = [_marked(mark, witness) for mark, witness in witnesses.items()]
    see(step, mode, [x, x], configs, return_exceptions=True)
    for mark, witness in witnesses.items():
        _require_marks(witness, mark, mode)
    first, second = (bool(witness.events) for witness in witnesses.values())
    # A cache may answer the second input without a run, but then it does so a second time too.
    require(first == second or not heard(step, mode, x), f"{mode} told only one input's handlers")


@law(
    step=pipelines().map(lambda step: RunnablePassthrough.assign(k=RunnablePick("k") | step)),
    mode=modes(),
    x=st.fixed_dictionaries({"k": texts()}),
)
def input_is_left_alone(step: Runnable, mode: str, x: object) -> None:
    """A call does not change its input."""
    if not isinstance(x, str | bytes | int | float):
        before = repr(given := copied(x))
        see(step, mode, [given])
        require(repr(given) == before, f"{mode} changed {before} into {given!r}")


@law(step=pipelines(), mode=modes(), x=texts())
def config_is_left_alone(step: Runnable, mode: str, x: object) -> None:
    """A call does not change its config."""
    witness = Witness()
    config, before = ({**_marked("given", witness), "run_name": "given"} for _ in range(2))
    see(step, mode, [x], config)
    agree(config, before, f"the config after {mode}, against before")


@law(step=pipelines(), mode=modes(), x=texts())
def run_id_is_used_once(step: Runnable, mode: str, x: object) -> None:
    """A call gives its `run_id` to one run at most."""
    events = heard(step, mode, x, {"run_id": (given := uuid4())})
    names = [e.details["name"] for e in events if e.kind == "start" and e.run == given]
    require(len(names) <= 1, f"under {mode}, {names} have one id")


@law(step=pipelines(), mode=modes(), x=texts())
def keywords_are_handed_on(step: Runnable, mode: str, x: object) -> None:
    """A keyword that changes the outcome of `invoke` does so in every mode."""

    def matters(mode: str) -> bool:
        return not alike(outcome(step, mode, x, unheard_of="?"), outcome(step, mode, x))

    if takes(step.invoke, 1, unheard_of="?") and matters("invoke"):
        require(matters(mode), f"invoke heeds the keyword unheard_of, and {mode} does not")


@law(step=pipelines(), mode=modes(*BATCHES), xs=st.lists(texts(), min_size=2, max_size=3))
def slow_input_keeps_its_place(step: Runnable, mode: str, xs: list[object]) -> None:
    """A batch gives each output its input's place, whichever finishes first."""
    slowed = see(step, mode, xs[:3], {"callbacks": [_Dawdler(naps=8)]}, return_exceptions=True)
    agree(slowed, see(step, mode, xs[:3], {"max_concurrency": 1}, return_exceptions=True), mode)


@law(step=pipelines(), mode=modes(*BATCHES), x=texts())
def max_concurrency_is_heeded(step: Runnable, mode: str, x: object) -> None:
    """With `max_concurrency=1`, no two threads or tasks work on a batch's inputs at once."""
    witness = _Dawdler(naps=1)
    running = dict[UUID, tuple[int, object]]()
    limited = {"callbacks": [witness], "max_concurrency": 1}
    configs = [{**limited, "metadata": {"input": n}} for n in range(2)]
    see(step, mode, [x, x], configs, return_exceptions=True)
    for event in (e for e in witness.settled() if e.details["parent_run_id"] is None):
        if event.run in running:
            del running[event.run]
        else:
            worker = event.details["task"] if mode in ASYNC else event.thread
            running[event.run] = event.details["metadata"].get("input"), worker
        inputs = {number for number, _ in running.values()}
        workers = {worker for _, worker in running.values()}
        # One worker may have both runs open, as where a step takes the whole batch in one call.
        require(len(inputs) < 2 or len(workers) < 2, f"under {mode}, two inputs ran at once")


@law(step=pipelines("anywhere"), mode=modes(*STREAMS), x=texts())
def nothing_starts_unread(step: Runnable, mode: str, x: object) -> None:
    """Until a stream is read, it starts no run, reads none of its input and raises nothing."""
    witness = Witness()
    read = []

    def chunks() -> Iterator[object]:
        read.append(x)
        yield x

    async def achunks() -> AsyncIterator[object]:
        for chunk in chunks():
            yield chunk

    async def start() -> None:
        given = {"transform": chunks(), "atransform": achunks()}.get(mode, x)
        stream = getattr(step, mode)(given, {"callbacks": [witness]})
        await asyncio.sleep(0)  # A task that it has started gets its turn.
        agree(read + [event.kind for event in witness.events], [], f"before {stream!r} is read")

    run(start())


def _stopping(mode: str, at: int) -> Fault:
    """An interrupt at a notice to a handler, or a cancellation after some turns of the loop."""
    return Fault("interrupt", at) if mode in SYNC else Fault("cancel", -1 - at)


@law(step=pipelines("never"), mode=modes(), x=texts(), at=st.integers(0, 3))
def stopping_stops(step: Runnable, mode: str, x: object, at: int) -> None:
    """An interrupted or cancelled call raises that. After it, or a closed stream, calls work."""
    before = outcome(step, mode, x)
    if mode in STREAMS:
        with Probe(Fault("close", at)).watching():
            see(step, mode, [x])
        agree(outcome(step, mode, x), before, f"the {mode} after one that was closed")
    with Probe(_stopping(mode, at)).watching() as probe:
        seen = see(step, mode, [x], {"callbacks": [Witness()]})
    interrupted = any(isinstance(error, KeyboardInterrupt) for error in probe.raised)
    if (probe.stopped or interrupted) and not isinstance(before, Raised):  # Or the two race.
        kind = KeyboardInterrupt if mode in SYNC else asyncio.CancelledError
        require(isinstance(seen.error, kind), f"after a {kind.__name__}, {mode} gave {seen}")
    agree(outcome(step, mode, x), before, f"the next {mode}")


@law(step=pipelines(), mode=modes(), x=texts())
def errors_pass_in_every_mode(step: Runnable, mode: str, x: object) -> None:
    """If an error at the start of its first run makes `invoke` raise, it does so in every mode."""

    def swallows(mode: str) -> bool:
        with Probe(Fault("error", 0)).watching() as probe:
            return not see(step, mode, [x], {"callbacks": [Witness()]}).error and bool(probe.raised)

    require(swallows(twin_of_invoke(mode)) or not swallows(mode), f"{mode} swallowed an error")


@law(step=pipelines("anywhere"), mode=modes(), x=texts(), at=st.integers(0, 3))
def no_task_or_thread_remains(step: Runnable, mode: str, x: object, at: int) -> None:
    """A call that ends, fails, is closed or is stopped leaves no task and no thread of its own."""
    for fault in (Fault("close", at), Fault("error", at), _stopping(mode, at)):
        before = threading.enumerate()
        with Probe(fault).watching() as probe:
            see(step, mode, [x], {"callbacks": [Witness()]})
        agree(probe.lingering, [], f"tasks after {mode} with {fault}")
        new = [each for each in threading.enumerate() if each not in before and not _pooled(each)]
        for thread in new:
            thread.join(GRACE)
        agree([each for each in new if each.is_alive()], [], f"threads after {mode} with {fault}")


@law(step=pipelines("anywhere"), mode=modes("stream", "transform"), x=texts(), at=st.integers(1, 3))
def closing_ends_the_runs(step: Runnable, mode: str, x: object, at: int) -> None:
    """When a stream is closed early, the runs inside it end."""
    with Probe(Fault("close", at)).watching():
        see(step, mode, [x], {"callbacks": [witness := Witness()]})
    well_nested(witness)


def _pooled(thread: threading.Thread) -> bool:
    """The threads of a pool stay, to wait for its next job. A standard pool numbers its own."""
    _, underscore, number = thread.name.rpartition("_")
    return thread.name == "lcel" or (bool(underscore) and number.isdigit())
