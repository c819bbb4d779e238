import asyncio
import threading
from contextvars import ContextVar
from typing import TypedDict

import pytest

from lcel import RunnableGenerator, RunnableLambda, RunnableParallel
from lcel.combinators import timeout
from lcel.extend import start_thread
from lcel.graph import START, StateGraph
from tests.support import PATIENCE, call, modes, run_python


@pytest.fixture
def stuck():
    """A step that blocks on the input "stuck" until the test is over."""
    release = threading.Event()

    def lookup(value):
        if value == "stuck":
            release.wait(PATIENCE)
        return value

    yield RunnableLambda(lookup)
    release.set()


def test_a_timeout_names_the_step_and_lets_quick_calls_through(stuck):
    assert stuck.with_timeout(PATIENCE).invoke("quick") == "quick"
    with pytest.raises(TimeoutError, match="lookup"):
        stuck.with_timeout(0.01).invoke("stuck")


def test_each_input_of_a_batch_has_its_own_timeout(stuck):
    outputs = stuck.with_timeout(1).batch(["a", "stuck", "b"], return_exceptions=True)
    assert [outputs[0], type(outputs[1]), outputs[2]] == ["a", TimeoutError, "b"]


def test_a_timeout_can_fall_back(stuck):
    step = stuck.with_timeout(0.1).with_fallbacks([RunnableLambda(len)])
    assert step.invoke("stuck") == 5
    assert asyncio.run(step.ainvoke("stuck")) == 5


class State(TypedDict):
    n: int


def graph_of(slow, later):
    graph = StateGraph(State).add_node("slow", slow).add_node("later", later)
    return graph.add_edge(START, "slow").add_edge("slow", "later").compile()


SHAPES = {
    "pipe": lambda slow, later: RunnableLambda(slow) | later,
    "map": lambda slow, later: (lambda _: [slow, later]) | RunnableLambda(lambda f: f({})).map(),
    "parallel": lambda slow, later: RunnableParallel(a=slow, b=later),
    "pipe in a parallel": lambda slow, later: RunnableParallel(a=RunnableLambda(slow) | later),
    "graph": graph_of,
}


@modes("invoke", "batch", "stream")
@pytest.mark.parametrize("shape", SHAPES)
def test_no_step_starts_after_a_timeout(shape, mode, monkeypatch, threads_end):
    begun, release, started_late = threading.Event(), threading.Event(), []

    def slow(value):
        begun.set()
        assert release.wait(PATIENCE)
        return value

    def later(value):
        started_late.append(release.is_set())
        return value

    def start_the_clock_once_stuck(work):
        job = start_thread(work)
        assert begun.wait(PATIENCE)
        return job

    monkeypatch.setattr(timeout, "start_thread", start_the_clock_once_stuck)
    step, value = SHAPES[shape](slow, later).with_timeout(0.05), {"n": 0}
    with pytest.raises(TimeoutError):
        call(step, mode, [value] if mode == "batch" else value, {"max_concurrency": 1})
    release.set()
    threads_end()
    assert not any(started_late)


@pytest.mark.parametrize(
    "calling",
    [
        "step.invoke(0)",
        "list(step.stream(0))",
        "step.batch([0, 1])",
        "asyncio.run(step.ainvoke(0))",
        "RunnableLambda(forever).with_timeout(3600).with_timeout(0.1).invoke(0)",
    ],
)
def test_a_stuck_thread_does_not_hold_up_exit(calling):
    program = f"""if True:
        import asyncio, threading
        from lcel import RunnableLambda, RunnableParallel
        forever = lambda _: threading.Event().wait()
        step = RunnableParallel(a=forever, b=forever).with_timeout(0.1)
        try:
            {calling}
        except TimeoutError:
            print("timed out")
    """
    assert run_python("-c", program).strip() == "timed out"


def test_a_timeout_calls_a_step_by_its_run_name(stuck):
    with pytest.raises(TimeoutError, match=r"^search took over 0\.01 s"):
        stuck.with_config(run_name="search").with_timeout(0.01).invoke("stuck")


def test_an_async_step_is_cancelled_before_the_timeout_is_raised():
    log = []

    async def hang(_):
        try:
            await asyncio.Event().wait()
        finally:
            log.append("cleaned up")

    async def main():
        with pytest.raises(TimeoutError):
            await RunnableLambda(hang).with_timeout(0.05).ainvoke("x")
        return list(log), len(asyncio.all_tasks())

    assert asyncio.run(main()) == (["cleaned up"], 1)


def test_a_stream_keeps_its_chunks_and_times_out_when_it_stalls():
    async def stall(chunks):
        async for _ in chunks:
            yield "first"
        await asyncio.Event().wait()

    async def main():
        got = []
        with pytest.raises(TimeoutError):
            async for chunk in RunnableGenerator(stall).with_timeout(1).astream("x"):
                got.append(chunk)
        return got

    assert asyncio.run(main()) == ["first"]


def test_a_step_under_a_timeout_sees_the_callers_context_and_config():
    user = ContextVar("user")
    user.set("guest")
    step = RunnableLambda(lambda _, config: (user.get(), config["tags"])).with_timeout(PATIENCE)
    assert step.invoke("x", {"tags": ["t"]}) == ("guest", ["t"])


@pytest.mark.parametrize("amount", [0, -1, float("nan")])
def test_a_senseless_amount_is_refused_as_the_step_is_built(amount):
    with pytest.raises(ValueError):
        RunnableLambda(len).with_timeout(amount)
