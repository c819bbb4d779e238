import asyncio
import time

import pytest

from lcel import RateLimit, RunnableLambda
from tests.support import modes, output


@pytest.mark.parametrize("amount", [0, -1, float("nan")])
def test_a_senseless_amount_is_refused_as_the_step_is_built(amount):
    with pytest.raises(ValueError):
        RunnableLambda(len).with_rate_limit(amount)


def test_one_rate_limit_spans_calls_threads_and_event_loops():
    step = RunnableLambda(lambda _: time.monotonic()).with_rate_limit(50)
    began = time.monotonic()
    starts = [*step.batch([0] * 5), *asyncio.run(step.abatch([0] * 5)), step.invoke(0)]
    assert max(starts) - began >= 10 / 50 * 0.9


@modes("invoke", "ainvoke", "stream", "astream")
def test_a_call_waits_just_until_its_turn_and_idle_time_is_not_saved_up(mode, waits, monkeypatch):
    step = RunnableLambda(abs).with_rate_limit(4)
    for now in (10, 10, 10.125, 20, 20):
        monkeypatch.setattr("lcel.combinators.rate_limit.monotonic", lambda now=now: now)
        output(step, mode, 0)
    assert waits == [0, 0.25, 0.375, 0, 0.25]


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
