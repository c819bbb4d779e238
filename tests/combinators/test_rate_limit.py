import asyncio
import time

import pytest

from lcel import RateLimit, RunnableLambda


@pytest.mark.parametrize("amount", [0, -1, float("nan")])
def test_a_senseless_amount_is_refused_as_the_step_is_built(amount):
    with pytest.raises(ValueError):
        RunnableLambda(len).with_rate_limit(amount)


def test_one_rate_limit_spans_calls_threads_and_event_loops():
    step = RunnableLambda(lambda _: time.monotonic()).with_rate_limit(50)
    began = time.monotonic()
    starts = [*step.batch([0] * 5), *asyncio.run(step.abatch([0] * 5)), step.invoke(0)]
    assert max(starts) - began >= 10 / 50 * 0.9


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
