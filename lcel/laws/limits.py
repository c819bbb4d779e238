"""Laws of how many steps run at once, how many in a row, and for how long."""

from __future__ import annotations

from functools import reduce
from operator import or_
from threading import Barrier, Event
from time import monotonic

from hypothesis import strategies as st

from lcel import (
    RateLimit,
    Runnable,
    RunnableConfig,
    RunnableGenerator,
    RunnableLambda,
    RunnableParallel,
    RunnablePassthrough,
)
from lcel.laws import steps
from lcel.laws.base import agree, law, require
from lcel.laws.calls import BATCHES, STREAMS, outcome, see
from lcel.laws.probe import PATIENCE, Fault, Probe, Witness
from lcel.laws.strategies import modes, texts


@law(mode=modes(*BATCHES), limit=st.integers(1, 3), count=st.integers(1, 6), bound=st.booleans())
def concurrency_is_used_and_limited(mode: str, limit: int, count: int, bound: bool) -> None:
    """With `max_concurrency=n`, given or bound, `n` inputs run at once, and never more."""
    watcher = Probe()
    most = 0

    def work(x: int) -> int:
        nonlocal most
        with watcher.changed:
            watcher.count(+1)
            most = max(most, watcher.unfinished)
        # None may finish until as many have met as the limit allows.
        watcher.comes_true(lambda: most >= min(limit, count))
        watcher.count(-1)
        return x

    step = RunnableLambda(work)
    config = RunnableConfig(max_concurrency=limit)
    if bound:
        seen = see(step.with_config(config), mode, range(count))
    else:
        seen = see(step, mode, range(count), config)
    agree((seen.items, most), ([*range(count)], min(limit, count)))


@law(mode=modes(), count=st.integers(1, 40))
def branches_run_at_once(mode: str, count: int) -> None:
    """All branches of a parallel run at once, so one may wait for another."""
    meeting = Barrier(count, timeout=PATIENCE)
    branch = RunnableLambda(lambda _: meeting.wait())  # It gives each its own number.
    step = RunnableParallel({str(n): branch for n in range(count)})
    agree(sorted(outcome(step, mode, "x").values()), [*range(count)])


@law(length=st.sampled_from([2, 40, 150]), mode=modes(), x=texts(), observed=st.booleans())
def length_changes_nothing(length: int, mode: str, x: str, observed: bool) -> None:
    """A pipe of any number of functions and generators gives what they give one by one."""
    parts: list[Runnable] = [RunnableLambda(steps.flip)] * length
    for n in range(1, length, 10):
        parts[n] = RunnableGenerator(steps.swap, steps.aswap)
    handlers = [Witness()] if observed else []
    expected = reduce(lambda y, part: part.invoke(y), parts, x)
    agree(outcome(reduce(or_, parts), mode, x, {"callbacks": handlers}), expected)


@law(length=st.sampled_from([64, 65, 128, 129]), mode=modes(*STREAMS), observed=st.booleans())
def streaks_are_limited(length: int, mode: str, observed: bool) -> None:
    """128 steps in a row may stream into each other, or 64 with a handler. More are refused."""
    pipe = reduce(or_, [RunnablePassthrough[str]()] * length)
    handlers = [Witness()] if observed else []
    error = see(pipe, mode, ["x"], {"callbacks": handlers}).error
    limit = 64 if observed else 128
    agree(type(error), type(None) if length <= limit else ValueError)


@law(mode=modes())
def stalled_step_times_out(mode: str) -> None:
    """A step that outlasts its timeout raises a `TimeoutError` that names it."""
    released = Event()
    stuck = RunnableLambda(lambda _: released.wait(PATIENCE), name="stuck")
    error = see(stuck.with_timeout(0.002), mode, ["x"]).error
    released.set()
    require(isinstance(error, TimeoutError) and "stuck" in str(error), f"it gave {error!r}")


@law(mode=modes(), count=st.integers(1, 3))
def starts_are_spaced(mode: str, count: int) -> None:
    """Steps that share a `RateLimit(r)` start at least `1 / r` seconds apart."""
    limit = RateLimit(200)
    began = monotonic()
    for turn in range(count + 1):
        started = outcome(RunnableLambda(lambda _: monotonic()).with_rate_limit(limit), mode, "x")
        require(started - began >= (turn - 0.5) / 200, f"start {turn} came too soon")


@law(waiting=st.integers(1, 3))
def cancelled_calls_give_back_their_turn(waiting: int) -> None:
    """Calls that are cancelled as they wait for a `RateLimit` do not delay those after them."""
    step = RunnableLambda(steps.mark).with_rate_limit(limit := RateLimit(1 / 3600))
    step.invoke("x")
    for _ in range(waiting):
        with Probe(Fault("cancel", -1)).watching():
            see(step, "ainvoke", ["x"])
    agree(round((limit._reserve() - monotonic()) / 3600), 1, "hours until the next turn")
