"""Counts in the hundreds, as users have them. The laws try only small ones."""

import asyncio
import threading

import pytest

from lcel import RunnableLambda, RunnableParallel
from lcel.laws.steps import Bulk
from tests.support import PATIENCE, bounded, call, inc, modes, output, retrying

MANY = 300
BATCHES = modes("batch", "abatch", "batch_as_completed", "abatch_as_completed")


def in_order(results, mode):
    return [value for _, value in sorted(results)] if "as_completed" in mode else results


@BATCHES
@pytest.mark.parametrize("step", [RunnableLambda(len), Bulk()], ids=["plain", "in rounds"])
def test_each_of_many_inputs_has_its_config_and_its_output(mode, step):
    texts = ["x" * n for n in range(MANY)]
    configs = [{"metadata": {"text": text}} for text in texts]
    tagged = RunnableLambda(lambda _, config: config["metadata"]["text"])
    results = call(retrying(tagged | step), mode, [None] * MANY, configs)
    assert in_order(results, mode) == [*map(step.invoke, texts)]


@modes()
def test_a_parallel_may_have_many_branches(mode):
    step = RunnableParallel({str(n): inc for n in range(MANY)})
    assert output(step, mode, 0) == {str(n): 1 for n in range(MANY)}


@modes("invoke", "ainvoke", "stream", "astream")
@bounded
def test_a_retry_stops_at_a_large_limit(mode):
    calls = []

    def fail_for_long(x):
        calls.append(x)
        return x if len(calls) > MANY else {}[x]

    with pytest.raises(KeyError):
        call(retrying(RunnableLambda(fail_for_long), stop_after_attempt=MANY), mode, 0)
    assert len(calls) == MANY


@BATCHES
def test_a_large_max_concurrency_is_reached_and_not_passed(mode):
    crowd, sizes = set(), []
    threads, tasks = threading.Barrier(MANY), asyncio.Barrier(MANY)

    def meet(n):
        crowd.add(n)
        sizes.append(len(crowd))
        threads.wait(PATIENCE)
        crowd.remove(n)

    async def ameet(n):
        crowd.add(n)
        sizes.append(len(crowd))
        for _ in range(20):  # Turns of the loop, in which a worker too many could start.
            await tasks.wait()
        crowd.remove(n)

    call(RunnableLambda(meet, ameet), mode, range(2 * MANY), {"max_concurrency": MANY})
    assert max(sizes) == MANY
