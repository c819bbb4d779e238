import asyncio
import copy
import gc
import os
import pickle
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from types import SimpleNamespace

import pytest

from lcel import RateLimit, RunnableGenerator, RunnableLambda, RunnablePassthrough
from tests.support import modes, output, run_python


@pytest.mark.parametrize("amount", [0, -1, float("nan")])
def test_a_senseless_amount_is_refused_as_the_step_is_built(amount):
    with pytest.raises(ValueError):
        RunnableLambda(len).with_rate_limit(amount)


def test_one_rate_limit_spans_calls_threads_and_event_loops():
    step = RunnableLambda(lambda _: time.monotonic()).with_rate_limit(50)
    began = time.monotonic()
    starts = [*step.batch([0] * 5), *asyncio.run(step.abatch([0] * 5)), step.invoke(0)]
    assert max(starts) - began >= 10 / 50 * 0.9


@pytest.fixture
def clock(monkeypatch):
    """A clock that moves only by sleeping."""
    clock = SimpleNamespace(now=10.0)

    def sleep(seconds):
        clock.now += seconds

    async def asleep(seconds):
        sleep(seconds)

    monkeypatch.setattr("lcel.combinators.rate_limit.monotonic", lambda: clock.now)
    monkeypatch.setattr("lcel.concurrency.cancel.sleep", sleep)
    monkeypatch.setattr("asyncio.sleep", asleep)
    return clock


@modes("invoke", "ainvoke", "stream", "astream")
def test_a_call_waits_just_until_its_turn_and_idle_time_is_not_saved_up(mode, clock):
    step, starts = RunnableLambda(lambda _: clock.now).with_rate_limit(4), []
    for idle in (0, 0, 0.125, 9.5, 0):
        clock.now += idle
        starts.append(output(step, mode, 0))
    assert starts == [10, 10.25, 10.5, 20, 20.25]


def test_turns_that_passed_during_a_stall_are_spaced_out_again_in_their_order(clock):
    limit = RateLimit(4)
    turns = [limit._reserve() for _ in range(4)]
    clock.now = 100
    waits = [limit._start(turn) for turn in turns]
    assert waits == pytest.approx([0, 0.25, 0.5, 0.75], abs=0.003)


def test_one_stalled_caller_does_not_hold_up_the_others_for_as_long(clock):
    limit = RateLimit(4)
    step, stalled = RunnableLambda(lambda _: clock.now).with_rate_limit(limit), limit._reserve()
    for _ in range(40):
        last = step.invoke(0)
    clock.now += limit._start(stalled)
    assert limit._start(stalled) == 0
    assert step.invoke(0) == last + 0.5


@modes("stream", "astream")
def test_a_stream_takes_its_turn_once_it_has_its_input(mode, clock):
    def slow(_):
        yield "a"
        starts.append(limited.invoke("quick"))
        yield "b"

    starts = []
    limited = (RunnablePassthrough() | (lambda _: clock.now)).with_rate_limit(1)
    starts.append(output(RunnableGenerator(slow) | limited, mode, ""))
    assert starts == [10, 11]


def now(_):
    return time.monotonic()


@pytest.mark.parametrize(
    "twin", [copy.copy, copy.deepcopy, lambda s: pickle.loads(pickle.dumps(s))]
)
def test_a_copy_shares_the_limit(twin, clock):
    step = RunnableLambda(abs).with_rate_limit(1)
    step.invoke(0)
    for each in (twin(step), step, twin(twin(step))):
        each.invoke(0)
    assert clock.now == 13


def test_worker_processes_share_the_limit():
    step = RunnableLambda(now).with_rate_limit(20)
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        step.batch([0, 0], {"executor": pool})  # Both workers are up.
        began = time.monotonic()
        starts = step.batch([0] * 9, {"executor": pool})
    assert max(starts) - began >= 8 / 20 * 0.95


def test_a_forked_process_shares_the_limit():
    program = """if True:
        import os
        from lcel import RunnableLambda
        step = RunnableLambda(print).with_rate_limit(1 / 3600)
        if os.fork() == 0:
            step.invoke("child")
        else:
            os.wait()
            try:
                step.with_timeout(0.1).invoke("parent")
            except TimeoutError:
                print("waited")
    """
    assert run_python("-c", program).split() == ["child", "waited"]


def test_a_limit_refuses_to_run_on_another_machine(monkeypatch):
    sent = pickle.dumps(RunnableLambda(abs).with_rate_limit(5))
    monkeypatch.setattr(os, "uname", lambda: SimpleNamespace(nodename="elsewhere"))
    with pytest.raises(ValueError, match="another machine"):
        pickle.loads(sent).invoke(1)


def test_the_file_of_a_shared_limit_goes_with_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    pickle.dumps(limit := RateLimit(5))
    assert len([*tmp_path.iterdir()]) == 1
    del limit
    gc.collect()
    assert not [*tmp_path.iterdir()]


def test_waiting_for_a_rate_limit_can_be_cancelled_and_blocks_no_loop():
    calls = []

    async def note(value):
        calls.append(value)

    step = RunnableLambda(note).with_rate_limit(1 / 60)

    async def main():
        await step.ainvoke("first")
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(step.ainvoke("second"), 0.05)

    asyncio.run(main())
    assert calls == ["first"]


def test_limits_of_one_rate_are_equal_so_that_steps_built_alike_are():
    assert {RateLimit(2), RateLimit(2.0), RateLimit(3)} == {RateLimit(3), RateLimit(2)}
    assert RateLimit(3) != RateLimit(2) != RateLimit(3)
    assert RateLimit(2) != 2
