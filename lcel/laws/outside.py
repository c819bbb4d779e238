"""Laws that look at a step only from outside, through a handler, so they hold for anyone's step."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import AsyncIterator, Iterator
from concurrent.futures.thread import _worker
from copy import deepcopy
from uuid import uuid4

from hypothesis import strategies as st

from lcel import Runnable, RunnableConfig, RunnableLambda
from lcel.laws.base import agree, law, require
from lcel.laws.calls import ASYNC, BATCHES, STREAMS, SYNC, outcome, see, twin_of_invoke
from lcel.laws.probe import Fault, Probe, Witness
from lcel.laws.runs import heard, well_nested
from lcel.laws.strategies import modes, pipelines, texts

_GRACE = 0.5
"""Seconds for a thread that is ending to end."""


def _marked(mark: str, witness: Witness) -> RunnableConfig:
    """A config of which a handler can see each part, since `model` is copied into `metadata`."""
    settings: RunnableConfig = {"metadata": {"mark": mark}, "configurable": {"model": mark}}
    return {**settings, "tags": [mark], "callbacks": [witness]}


def _require_marks(witness: Witness, mark: str, mode: str) -> None:
    for run in (event.details for event in witness.events if event.kind == "start"):
        problem = f"under {mode}, the run {run['name']!r} lacks the call's"
        require(mark in run["tags"], f"{problem} tags")
        require(run["metadata"].get("mark") == mark, f"{problem} metadata")
        require("model" in run["metadata"], f"{problem} configurable")


@law(step=pipelines(), mode=modes(), x=texts())
def config_is_handed_on(step: Runnable, mode: str, x: object) -> None:
    """Every run inside a call has that call's handlers, tags, metadata and `configurable`."""
    given, around = Witness(), Witness()
    caller = RunnableLambda(lambda _: see(step, mode, [x], _marked("given", given)), name="caller")
    caller.invoke(None, {"callbacks": [around]})
    stray = [event.details["name"] for event in around.events[1:] if event.kind == "start"]
    agree(stray, [], f"runs under {mode} that were not given the config")
    _require_marks(given, "given", mode)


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


@law(step=pipelines(), mode=modes(), x=texts())
def arguments_are_left_alone(step: Runnable, mode: str, x: object) -> None:
    """A call changes neither its config nor its input, and gives `run_id` to one run at most."""
    config, before = _marked("given", witness := Witness()), repr(x)
    config |= {"run_id": uuid4()} if mode not in BATCHES else {}
    expected = {**deepcopy({**config, "callbacks": None}), "callbacks": [witness]}
    see(step, mode, [x], config)
    agree(config, expected, f"the config after {mode}")
    agree(repr(x), before, f"the input after {mode}")
    well_nested(witness.events)


@law(step=pipelines("anywhere"), mode=modes(*STREAMS), x=texts())
def nothing_starts_unread(step: Runnable, mode: str, x: object) -> None:
    """Until a stream is read, it starts no run, reads none of its input and raises nothing."""
    witness, read = Witness(), []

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

    asyncio.run(start())


@law(step=pipelines("never"), mode=modes(), x=texts(), at=st.integers(0, 3))
def stopping_stops(step: Runnable, mode: str, x: object, at: int) -> None:
    """A call that is interrupted or cancelled raises that, and the next call works as before."""
    before, is_sync = outcome(step, mode, x), mode in SYNC
    with Probe(Fault("interrupt", at) if is_sync else Fault("cancel", -at - 1)).watching() as probe:
        seen = see(step, mode, [x], {"callbacks": [Witness()]})
    if probe.stopped or probe.raised:
        kind = KeyboardInterrupt if is_sync else asyncio.CancelledError
        require(isinstance(seen.error, kind), f"after a {kind.__name__}, {mode} gave {seen}")
    agree(outcome(step, mode, x), before, f"the next {mode}")


@law(step=pipelines(), mode=modes(), x=texts())
def errors_pass_in_every_mode(step: Runnable, mode: str, x: object) -> None:
    """If an error at the start of its first run makes `invoke` raise, it does so in every mode."""

    def swallows(mode: str) -> bool:
        with Probe(Fault("error", 0)).watching() as probe:
            return not see(step, mode, [x], {"callbacks": [Witness()]}).error and bool(probe.raised)

    require(swallows(twin_of_invoke(mode)) or not swallows(mode), f"{mode} swallowed an error")


@law(step=pipelines("anywhere"), mode=modes(), x=texts(), at=st.none() | st.integers(0, 3))
def no_task_or_thread_remains(step: Runnable, mode: str, x: object, at: int | None) -> None:
    """A call that ends, is closed or is cancelled leaves no task and no thread of its own."""
    faults = [] if at is None else [Fault("close", at), Fault("cancel", -at - 1)]
    for fault in [(), *([each] for each in faults if each.kind == "close" or mode in ASYNC)]:
        before = threading.enumerate()
        with Probe(*fault).watching() as probe:
            see(step, mode, [x])
        agree(probe.lingering, [], f"tasks after {mode}")
        # Those of a pool wait for its next job.
        new = [each for each in threading.enumerate() if each not in before and not _pooled(each)]
        for thread in new:
            thread.join(_GRACE)
        agree([each for each in new if each.is_alive()], [], f"threads after {mode}")


def _pooled(thread: threading.Thread) -> bool:
    return thread.name == "lcel" or getattr(thread, "_target", None) is _worker
