"""Laws of executors: a step that runs in another process means what it does here."""

from __future__ import annotations

import pickle
from collections.abc import Callable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from threading import Lock, current_thread
from typing import Any

from hypothesis import strategies as st

from lcel import Runnable, RunnableLambda, RunnableParallel, chain
from lcel.laws import steps
from lcel.laws.base import agree, law, require
from lcel.laws.calls import BATCHES, outcome, see
from lcel.laws.strategies import chunk_streams, modes, pipelines, texts


class Elsewhere(Executor):
    """It pickles each job and each result, as another process would, and counts the jobs."""

    jobs: int = 0

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        def job() -> object:
            function, given, named = pickle.loads(pickle.dumps((fn, args, kwargs)))
            return pickle.loads(pickle.dumps(function(*given, **named)))

        self.jobs += 1
        # On a thread, since an async job starts a loop of its own, and this one may have a loop.
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(job)


class Awkward(Exception):
    """Pickle cannot rebuild this error, nor write one of its attributes."""

    def __init__(self, text: str, size: int) -> None:
        super().__init__(text)
        self.size: int = size
        self.lock: Lock = Lock()


@chain
def awkward(text: str) -> object:
    """What it makes of text with an "a" or a "b" does not pickle."""
    if "a" in text:
        raise Awkward(text, len(text))
    return Lock() if "b" in text else text


@law(step=pipelines(), mode=modes(*BATCHES), xs=chunk_streams(), keep=st.booleans())
def executor_changes_nothing(step: Runnable, mode: str, xs: list[str], keep: bool) -> None:
    """With an `executor`, a batch runs there, and gives the outputs and errors that it did here."""
    if not keep:  # The errors of several inputs would race.
        xs = xs[:1]
    elsewhere = Elsewhere()
    there = see(step, mode, xs, {"executor": elsewhere}, return_exceptions=keep)
    agree(there, see(step, mode, xs, return_exceptions=keep), mode)
    require(elsewhere.jobs, "the executor got no job")


@law(step=pipelines("never"), mode=modes("invoke", "ainvoke"), xs=chunk_streams())
def maps_and_parallels_use_the_executor(step: Runnable, mode: str, xs: list[str]) -> None:
    """A `map` and a parallel run there too. A step that cannot be pickled is refused by name."""
    for whole in (step.map(), steps.concat | RunnableParallel(k=step, l=step)):
        there = Elsewhere()
        agree(outcome(whole, mode, xs, {"executor": there}), outcome(whole, mode, xs))
        require(there.jobs, f"{whole!r} sent no job")
    local = RunnableLambda(lambda x: x, name="local")
    error = see((step | local).map(), mode, [xs], {"executor": Elsewhere()}).error
    require(f"The step {local!r} cannot be pickled" in str(error), f"it gave {error!r}")


@law(mode=modes("batch", "abatch"), count=st.sampled_from([1, 5, 32, 33, 70, 200]))
def inputs_travel_in_groups(mode: str, count: int) -> None:
    """A batch goes out as at most 32 jobs of one size, also where a binding has the executor."""
    there = Elsewhere()
    xs = [*map(str, range(count))]
    step = steps.same | RunnableLambda(steps.same).with_config(executor=there)
    agree(see(step, mode, xs).items, xs)
    size = next(size for size in range(1, count + 1) if size * 32 >= count)
    agree(there.jobs, len(xs[::size]), "jobs")


@law(
    mode=modes(*BATCHES),
    places=st.lists(st.sampled_from(["here", "A", "B"]), min_size=1, max_size=4),
    repeats=st.sampled_from([1, 20]),
)
def each_config_chooses_its_executor(mode: str, places: list[str], repeats: int) -> None:
    """With a list of configs, each input runs on its own executor, or here if it has none."""

    def where(_: str) -> str:
        return {"A_0": "A", "B_0": "B"}.get(current_thread().name, "here")

    async def awhere(x: str) -> str:
        return where(x)

    xs = places * repeats
    with ThreadPoolExecutor(1, "A") as a, ThreadPoolExecutor(1, "B") as b:
        configs = [{"executor": {"A": a, "B": b}.get(x)} for x in xs]
        agree(see(RunnableLambda(where, awhere), mode, xs, configs).items, xs)


@law(mode=modes(*BATCHES), xs=st.sampled_from([["a", "x"], ["x", "b"], ["b", "xa"]]))
def what_cannot_travel_fails_alone(mode: str, xs: list[str]) -> None:
    """An output that does not pickle fails for its input alone. An error always comes back."""
    xs = [*xs, *["x"] * 32]  # So that inputs travel in pairs.
    seen = see(awkward, mode, xs, {"executor": Elsewhere()}, return_exceptions=True)
    for x, y in zip(xs, seen.items, strict=True):
        if "a" in x:
            agree((type(y), y.args, y.size), (Awkward, (x,), len(x)))
        else:
            require("cannot be pickled" in str(y) if "b" in x else y == x, f"{x!r} gave {y!r}")


class Reworded(Exception):
    """Pickle would rebuild this error from its message, and so reword that."""

    def __init__(self, text: str) -> None:
        super().__init__(f"({text})")


def reword(text: str) -> None:
    raise Reworded(text)


@law(mode=modes(*BATCHES), x=texts(), as_result=st.booleans())
def errors_keep_their_message(mode: str, x: str, as_result: bool) -> None:
    """An error comes back with its message, raised or in a `Failure`, whatever its constructor."""
    step: Runnable = RunnableLambda(reword).as_result() if as_result else RunnableLambda(reword)
    [y] = see(step, mode, [x], {"executor": Elsewhere()}, return_exceptions=True).items
    agree(repr(y.failure() if as_result else y), repr(Reworded(x)))


@law(mode=modes("batch", "abatch"), count=st.sampled_from([1, 70]))
def broken_executor_fails_each_input(mode: str, count: int) -> None:
    """If the executor takes no job, its error is that of each input."""
    closed = ThreadPoolExecutor()
    closed.shutdown()
    seen = see(awkward, mode, ["x"] * count, {"executor": closed}, return_exceptions=True)
    agree([*map(type, seen.items)], [RuntimeError] * count)


@law(mode=modes("batch", "abatch"), count=st.sampled_from([3, 70]))
def an_error_stops_the_jobs(mode: str, count: int) -> None:
    """Once an input has failed, a batch sends no more jobs, and raises that input's error."""
    there = Elsewhere()
    config = {"executor": there, "max_concurrency": 1}
    error = see(awkward, mode, ["a", *["x"] * count], config).error
    agree((type(error), there.jobs), (Awkward, 1))
