"""The reader of events sets the pace, and the run ends when the reader leaves."""

import asyncio
from itertools import count

import pytest

from lcel import RunnableLambda
from lcel.observe.channel import CAPACITY
from tests.support import Stuck, bounded


@pytest.mark.parametrize("method", ["astream_events", "astream_log"])
@bounded
async def test_a_slow_reader_holds_the_producer_back(method):
    made = count()

    async def forever(_):
        while True:
            yield next(made)

    events = getattr(RunnableLambda(forever), method)(None)
    await anext(events)
    for _ in range(10 * CAPACITY):
        await asyncio.sleep(0)  # Turns of the loop, in which it is free to run ahead.
    await events.aclose()
    assert next(made) <= 2 * CAPACITY


@bounded
async def test_a_reader_who_leaves_cancels_the_run():
    stuck = Stuck()
    events = stuck.step.astream_events(None)
    await anext(events)
    await stuck.started.wait()
    await events.aclose()
    assert stuck.stopped.is_set()
    assert len(asyncio.all_tasks()) == 1


def test_version_1_says_what_to_change():
    with pytest.raises(ValueError, match="Leave version out"):
        RunnableLambda(abs).astream_events(1, version="v1")
