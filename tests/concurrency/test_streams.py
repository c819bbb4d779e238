"""Faults in streaming, clean-up after failure or cancellation, and scale."""

import asyncio
import gc
import os
import subprocess
import sys
import threading
import weakref

import pytest

from lcel import (
    AddableDict,
    RunnableGenerator,
    RunnableLambda,
    RunnableParallel,
    RunnablePassthrough,
    RunnableSequence,
)
from lcel.concurrency.streams import StreamStack
from tests.support import PATIENCE, Stuck, ainc, bounded, call, inc, modes, output, source


class Tap:
    """A long stream that records how far it ran and whether it was closed."""

    def __init__(self):
        self.produced = 0
        self.closed = False
        self.step = RunnableGenerator(self.sync, self.async_)

    def sync(self, _):
        try:
            while self.produced < 2000:
                self.produced += 1
                yield "x"
        finally:
            self.closed = True

    async def async_(self, _):
        try:
            while self.produced < 2000:
                self.produced += 1
                yield "x"
        finally:
            self.closed = True


@bounded
def test_closing_a_stream_stops_its_source():
    """`close()` closes the first step without reading the rest of its output."""
    tap = Tap()
    stream = (tap.step | RunnablePassthrough()).stream(0)
    assert next(stream) == "x"
    stream.close()
    assert tap.produced < 100
    assert tap.closed


@bounded
async def test_closing_an_async_stream_stops_its_source():
    """The first step's `finally` block has run by the time `aclose()` returns."""
    tap = Tap()
    stream = (tap.step | RunnablePassthrough()).astream(0)
    assert await anext(stream) == "x"
    await stream.aclose()
    assert tap.produced < 100
    assert tap.closed


@bounded
async def test_closing_an_event_stream_cancels_the_run():
    """Leaving `astream_events` early cancels the step that is in progress."""
    stuck = Stuck()
    events = stuck.step.astream_events("go", version="v2")
    await anext(events)
    reader = asyncio.ensure_future(anext(events))
    await asyncio.wait_for(stuck.started.wait(), PATIENCE)
    reader.cancel()
    await asyncio.wait([reader], timeout=PATIENCE)
    await events.aclose()
    await asyncio.wait_for(stuck.stopped.wait(), PATIENCE)


@bounded
async def test_failing_branch_cancels_its_async_siblings():
    """When one branch of a parallel step fails, the others do not run on unseen."""
    stuck = Stuck()
    step = RunnableParallel(slow=stuck.step, bad=(lambda _: "fail") | stuck.step)
    with pytest.raises(KeyError):
        await asyncio.wait_for(step.ainvoke("go"), PATIENCE)
    await asyncio.wait_for(stuck.stopped.wait(), PATIENCE)


@bounded
async def test_abatch_as_completed_cancels_the_rest_on_failure():
    """Items whose results nobody can read any more are cancelled."""
    stuck = Stuck()
    with pytest.raises(KeyError):
        await anext(stuck.step.abatch_as_completed(["go", "fail"]))
    await asyncio.wait_for(stuck.stopped.wait(), PATIENCE)


@bounded
def test_parallel_stream_waits_for_a_slow_consumer():
    """A fast branch does not run to its end while the consumer is not reading."""
    numbers = iter(range(2000))
    stream = RunnableParallel(fast=source(lambda: numbers), other=inc).stream(0)
    next(chunk for chunk in stream if "fast" in chunk)
    stream.close()  # It waits for whatever has begun.
    assert next(numbers) <= 2


@modes("stream", "astream")
@bounded
def test_empty_stream_into_a_function_does_not_crash(mode):
    """A function after a step that yielded nothing is skipped or is given None."""
    assert call(source(list) | RunnableLambda(repr), mode, 0) in ([], ["None"])


@modes("stream", "astream")
@bounded
def test_unobserved_stream_does_not_keep_its_chunks(mode):
    """With no callbacks, chunks that the consumer has dropped can be freed."""

    class Chunk:
        pass

    alive = weakref.WeakSet()
    held = []

    def chunks():
        for _ in range(1000):
            chunk = Chunk()
            alive.add(chunk)
            yield chunk
        gc.collect()
        held.append(len(alive))

    def drop(items):
        yield from (0 for _ in items)

    async def adrop(items):
        async for _ in items:
            yield 0

    chain = source(chunks) | RunnablePassthrough() | RunnableGenerator(drop, adrop)
    assert len(call(chain, mode, 0)) == 1000
    assert held[0] < 200


@bounded
def test_addable_dict_neither_drops_nor_mutates_values():
    """Adding leaves both operands alone, and values that cannot be added raise."""
    left, right = AddableDict(items=[1]), AddableDict(items=[2], note="n")
    assert left + right == {"items": [1, 2], "note": "n"}
    assert (left, right) == ({"items": [1]}, {"items": [2], "note": "n"})
    with pytest.raises(TypeError):
        left + AddableDict(items="text")


@bounded
def test_ten_thousand_steps_can_be_piped_and_invoked():
    """A chain grown with `|` in a loop is cheap to build and needs no deep stack."""
    chain = step = RunnableLambda(inc)
    for _ in range(9_999):
        chain = chain | step
    assert chain.invoke(0) == 10_000


@modes("invoke", "ainvoke", "stream")
@bounded
def test_long_chain_of_functions_does_not_exhaust_the_stack(mode):
    """A flat chain of plain functions may be longer than Python's recursion limit."""
    chain = RunnableSequence(*[RunnableLambda(inc, ainc)] * 1200)
    assert output(chain, mode, 0) == 1200


@bounded
def test_large_batch_uses_a_bounded_number_of_threads():
    """A batch of thousands keeps its order without a thread for each item."""
    threads = set()

    def note(x):
        threads.add(threading.current_thread())
        return x

    items = list(range(3000))
    assert RunnableLambda(note).batch(items) == items
    assert len(threads) <= 128


NESTED_POOLS = """
from lcel import RunnableLambda, RunnableParallel

inner = RunnableLambda(lambda xs: sum(RunnableLambda(abs).batch(xs)))
outer = RunnableParallel(a=inner, b=inner)
for limit, size in [(None, 40), (1, 4), (2, 4)]:
    results = outer.batch([[-1, -2]] * size, {"max_concurrency": limit})
    assert results == [{"a": 3, "b": 3}] * size
"""


def test_nested_batches_do_not_deadlock():
    """A batch inside a parallel step inside a batch finishes under any limit."""
    # Its own process, because deadlocked pool threads would block pytest's exit.
    env = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run([sys.executable, "-c", NESTED_POOLS], env=env, check=True, timeout=25)


@modes("close", "aclose")
def test_every_opened_stream_is_closed_though_one_fails(mode):
    class Stream(str):
        def close(self):
            closed.append(self)
            if self == "b":
                raise KeyError(self)

        async def aclose(self):
            self.close()

    closed, streams = [], StreamStack(map(Stream, "abc"))
    with pytest.raises(KeyError):
        streams.close() if mode == "close" else asyncio.run(streams.aclose())
    assert closed == ["c", "b", "a"]
