"""`batch`, `batch_as_completed`, `map` and their async twins."""

import asyncio
import itertools
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from uuid import uuid4

import pytest

from lcel import Runnable, RunnableConfig, RunnableEach, RunnableLambda
from lcel.laws.steps import Bulk
from tests.support import PATIENCE, Recorder, call, modes

both_batches = pytest.mark.parametrize(
    "batch",
    [
        lambda runnable, *args, **kw: runnable.batch(*args, **kw),
        lambda runnable, *args, **kw: asyncio.run(runnable.abatch(*args, **kw)),
    ],
    ids=["batch", "abatch"],
)
Batch = Callable[..., list[Any]]
reciprocal: Runnable[int, float] = RunnableLambda(lambda n: 1 / n)


@both_batches
def test_an_empty_batch_gives_an_empty_list(batch: Batch) -> None:
    assert batch(reciprocal, []) == []
    assert batch(reciprocal | str, []) == []


@both_batches
def test_inputs_run_together_and_results_keep_input_order(batch: Batch) -> None:
    finished = [threading.Event() for _ in range(3)]

    def meet(n: int) -> int:
        assert n == 0 or finished[n - 1].wait(PATIENCE)
        finished[n].set()
        return n * 10

    assert batch(RunnableLambda(meet), [2, 1, 0]) == [20, 10, 0]


LIMITED = {
    "by the call": lambda batch, step, xs: batch(step, xs, {"max_concurrency": 2}),
    "by the step": lambda batch, step, xs: batch(two_at_once(step), xs),
    "in a pipe": lambda batch, step, xs: batch(abs | two_at_once(step), xs),
    "in fallbacks": lambda batch, step, xs: batch(two_at_once(step).with_fallbacks([step]), xs),
    "in a map": lambda batch, step, xs: batch(two_at_once(step).map(), [xs])[0],
}


def two_at_once(step):
    return step.with_config(max_concurrency=2)


@both_batches
def test_a_limited_step_starts_no_input_after_an_error(batch: Batch) -> None:
    started = []
    step = RunnableLambda(lambda n: started.append(n) or 1 / n).with_config(max_concurrency=1)
    with pytest.raises(ZeroDivisionError):
        batch(step, [1, 0, 2])
    assert started == [1, 0]


@both_batches
@pytest.mark.parametrize("how", LIMITED)
def test_max_concurrency_caps_the_calls_in_flight(batch: Batch, how: str) -> None:
    pair = threading.Barrier(2, timeout=PATIENCE)
    running: set[int] = set()
    crowd: list[int] = []

    def work(n: int) -> int:
        running.add(n)
        pair.wait()
        crowd.append(len(running))
        running.remove(n)
        return n

    inputs = list(range(40))
    assert LIMITED[how](batch, RunnableLambda(work), inputs) == inputs
    assert max(crowd) == 2


@pytest.mark.parametrize(("limit", "peak"), [(None, 50), (3, 3)])
def test_abatch_limits_coroutines_only_when_asked(limit: int | None, peak: int) -> None:
    full = asyncio.Event()
    running: set[int] = set()
    crowd: list[int] = []

    async def work(n: int) -> None:
        running.add(n)
        crowd.append(len(running))
        if len(running) == peak:
            full.set()
        await full.wait()
        await asyncio.sleep(0)
        running.remove(n)

    job = RunnableLambda(work).abatch(list(range(50)), {"max_concurrency": limit})
    asyncio.run(asyncio.wait_for(job, PATIENCE))

    assert max(crowd) == peak


@both_batches
def test_a_failure_raises_unless_return_exceptions_is_set(batch: Batch) -> None:
    with pytest.raises(ZeroDivisionError):
        batch(reciprocal, [1, 0, 2])

    first, failed, last = batch(reciprocal, [1, 0, 2], return_exceptions=True)
    assert (first, last) == (1.0, 0.5)
    assert isinstance(failed, ZeroDivisionError)


@both_batches
def test_a_failed_input_skips_the_later_steps_of_a_sequence(batch: Batch) -> None:
    reached: list[float] = []

    results = batch(reciprocal | reached.append, [0, 4], return_exceptions=True)

    assert isinstance(results[0], ZeroDivisionError)
    assert reached == [0.25]


@both_batches
def test_config_is_shared_or_given_once_per_input(batch: Batch) -> None:
    def owner(_: int, config: RunnableConfig) -> str:
        return config["metadata"]["owner"]

    runnable = RunnableLambda(owner)
    ann, bo = {"metadata": {"owner": "ann"}}, {"metadata": {"owner": "bo"}}

    assert batch(runnable, [1, 2], ann) == ["ann", "ann"]
    assert batch(runnable, [1, 2], [ann, bo]) == ["ann", "bo"]
    with pytest.raises(ValueError):
        batch(runnable, [1, 2, 3], [ann, bo])


def test_batch_as_completed_yields_index_and_result_as_each_finishes() -> None:
    release = threading.Event()

    def work(word: str) -> str:
        assert word == "quick" or release.wait(PATIENCE)
        return word.upper()

    results = RunnableLambda(work).batch_as_completed(["slow", "quick"])

    assert next(results) == (1, "QUICK")
    release.set()
    assert list(results) == [(0, "SLOW")]


def test_abatch_as_completed_yields_index_and_result_as_each_finishes() -> None:
    release = asyncio.Event()

    async def work(word: str) -> str:
        if word == "slow":
            await release.wait()
        return word.upper()

    async def main() -> None:
        results = RunnableLambda(work).abatch_as_completed(["slow", "quick"])
        assert await anext(results) == (1, "QUICK")
        release.set()
        assert [pair async for pair in results] == [(0, "SLOW")]

    asyncio.run(asyncio.wait_for(main(), PATIENCE))


def test_batch_as_completed_can_return_exceptions() -> None:
    with pytest.raises(ZeroDivisionError):
        list(reciprocal.batch_as_completed([2, 0]))

    results = dict(reciprocal.batch_as_completed([2, 0], return_exceptions=True))
    assert results[0] == 0.5
    assert isinstance(results[1], ZeroDivisionError)


def test_map_applies_a_runnable_to_each_element_of_a_list() -> None:
    each = RunnableLambda(lambda n: n + 1).map()

    assert isinstance(each, RunnableEach)
    assert each.invoke([1, 2, 3]) == [2, 3, 4]
    assert asyncio.run(each.ainvoke([1, 2, 3])) == [2, 3, 4]
    assert each.invoke([]) == []
    assert each.map().invoke([[1], [2, 3]]) == [[2], [3, 4]]
    assert RunnableEach(bound=reciprocal).invoke([1, 2]) == [1.0, 0.5]


def test_map_makes_one_call_to_the_inner_batch() -> None:
    batches: list[list[int]] = []

    class Bulk(Runnable[int, int]):
        def invoke(self, input: int, config: Any = None, **kwargs: Any) -> int:
            raise AssertionError("the batch method should have been used")

        def batch(self, inputs: list[int], config: Any = None, **kwargs: Any) -> Any:
            batches.append(list(inputs))
            return [-n for n in inputs]

    assert Bulk().map().invoke([1, 2, 3]) == [-1, -2, -3]
    assert batches == [[1, 2, 3]]


@modes("batch_as_completed", "abatch_as_completed")
def test_a_list_of_configs_is_matched_against_inputs_of_unknown_length(mode):
    assert dict(call(reciprocal, mode, iter([1, 2, 4]), [{}] * 3)) == {0: 1, 1: 0.5, 2: 0.25}
    with pytest.raises(ValueError, match="3 configs for 4 inputs"):
        call(reciprocal, mode, itertools.count(1), [{}] * 3)
    with pytest.raises(ValueError, match="3 configs for 9 inputs"):
        call(reciprocal, mode, range(9), [{}] * 3)


@modes("batch_as_completed", "abatch_as_completed")
@pytest.mark.parametrize("kind", [list, iter])
def test_one_config_reaches_every_input(mode, kind):
    user = RunnableLambda(lambda _, config: config["configurable"]["user"])
    results = call(user, mode, kind(range(5)), {"configurable": {"user": "ada"}})
    assert dict(results) == dict.fromkeys(range(5), "ada")


@modes("batch", "abatch")
@pytest.mark.parametrize("given", [{"a": 1}, 1])
def test_one_input_is_no_batch(mode, given):
    with pytest.raises(TypeError, match=f"^{mode} takes a list of inputs"):
        call(reciprocal, mode, given)


@modes("batch", "abatch", "batch_as_completed", "abatch_as_completed")
@pytest.mark.parametrize("place", ["fan-out", "rounds", "executor"])
def test_the_first_config_of_a_list_limits_the_batch(mode, place):
    """The inputs wait for each other, so they end only if the later limits are not heeded."""
    together = threading.Barrier(3, timeout=PATIENCE)
    step = RunnableLambda(lambda x: (together.wait(), x)[1])
    step = step | Bulk() if place == "rounds" else step
    with ThreadPoolExecutor(3) as pool:
        shared = {"executor": pool if place == "executor" else None}
        configs = [{**shared, "max_concurrency": limit} for limit in (3, 1, 1)]
        assert len(call(step, mode, [*"xyz"], configs)) == 3


@modes("batch_as_completed", "abatch_as_completed")
@pytest.mark.filterwarnings("ignore:.*run_id")
def test_a_run_id_names_one_run_however_many_inputs_come(mode):
    config = {"run_id": uuid4(), "callbacks": [recorder := Recorder()]}
    call(RunnableLambda(abs), mode, iter(range(5)), config)
    assert recorder.started.count(config["run_id"]) == 1
