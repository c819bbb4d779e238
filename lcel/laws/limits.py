"""Laws of where, how many at once and how long steps run: executors, concurrency and time."""

from __future__ import annotations

import pickle
from collections.abc import Callable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from functools import reduce
from operator import or_
from threading import Event
from time import monotonic
from typing import Any

from hypothesis import strategies as st

from lcel import RateLimit, Runnable, RunnableGenerator, RunnableLambda, RunnableParallel
from lcel.laws import steps
from lcel.laws.base import agree, law, require
from lcel.laws.calls import BATCHES, outcome, see
from lcel.laws.probe import PATIENCE, Probe, Witness
from lcel.laws.strategies import chunk_streams, modes, pipelines, texts


class Elsewhere(Executor):
    """It pickles each job and each result, as another process would, and counts the jobs."""

    jobs = 0

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        def job() -> object:
            function, given, named = pickle.loads(pickle.dumps((fn, args, kwargs)))
            return pickle.loads(pickle.dumps(function(*given, **named)))

        self.jobs += 1
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(job)


@law(step=pipelines(), mode=modes(*BATCHES), xs=chunk_streams(), keep=st.booleans())
def executor_changes_nothing(step: Runnable, mode: str, xs: list[str], keep: bool) -> None:
    """With an `executor`, a batch runs there, and gives the outputs and errors that it did here."""
    elsewhere, xs = Elsewhere(), xs if keep else xs[:1]
    there = see(step, mode, xs, {"executor": elsewhere}, return_exceptions=keep)
    agree(there, see(step, mode, xs, return_exceptions=keep), mode)
    require(elsewhere.jobs, "the executor got no job")


@law(step=pipelines("never"), mode=modes("invoke", "ainvoke"), xs=chunk_streams())
def maps_and_parallels_use_the_executor(step: Runnable, mode: str, xs: list[str]) -> None:
    """A `map` and a parallel run there too. A step that cannot be pickled is refused."""
    for whole in (step.map(), steps.concat | RunnableParallel(k=step, l=step)):
        agree(
            outcome(whole, mode, xs, {"executor": (there := Elsewhere())}), outcome(whole, mode, xs)
        )
        require(there.jobs, f"{whole!r} sent no job")
    error = see(RunnableLambda(lambda x: x).map(), mode, [["x"]], {"executor": Elsewhere()}).error
    require("pickle" in f"{error}{getattr(error, '__notes__', '')}".lower(), f"it gave {error!r}")


@law(mode=modes(*BATCHES), limit=st.integers(1, 3), count=st.integers(1, 6))
def concurrency_is_used_and_limited(mode: str, limit: int, count: int) -> None:
    """With `max_concurrency=n`, `n` inputs of a batch run at once, and never more."""
    watcher, most = Probe(), [0]

    def work(x: int) -> int:
        with watcher.changed:
            watcher.count(+1)
            most[0] = max(most[0], watcher.unfinished)
        watcher.comes_true(lambda: most[0] >= min(limit, count))
        watcher.count(-1)
        return x

    seen = see(RunnableLambda(work), mode, range(count), {"max_concurrency": limit})
    agree((seen.items, most[0]), ([*range(count)], min(limit, count)))


@law(length=st.sampled_from([2, 40, 150]), mode=modes(), x=texts(), observed=st.booleans())
def length_changes_nothing(length: int, mode: str, x: str, observed: bool) -> None:
    """A pipe of any number of functions and generators gives what they give one by one."""
    parts: list[Runnable] = [RunnableLambda(steps.flip), RunnableGenerator(steps.swap, steps.aswap)]
    parts = [parts[n % 10 == 1] for n in range(length)]
    expected = reduce(lambda y, part: part.invoke(y), parts, x)
    agree(outcome(reduce(or_, parts), mode, x, {"callbacks": [Witness()] * observed}), expected)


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
    limit, began = RateLimit(200), monotonic()
    for turn in range(count + 1):
        started = outcome(RunnableLambda(lambda _: monotonic()).with_rate_limit(limit), mode, "x")
        require(started - began >= (turn - 0.5) / 200, f"start {turn} came too soon")
