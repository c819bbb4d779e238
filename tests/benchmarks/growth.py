"""Time and peak memory at two sizes: `python -m tests.benchmarks.growth [WORK ...]`.

Memory is what `tracemalloc` sees, in a second run, since tracing slows a run down.
"""

import asyncio
import sys
import time
import tracemalloc
from collections import deque
from contextlib import suppress
from functools import reduce
from itertools import count, islice, repeat
from operator import or_

from lcel import AddableDict, RunnableLambda, RunnableParallel, RunnablePassthrough, add
from lcel.llm import AIMessageChunk, JsonOutputParser, OutputParserException, StrOutputParser
from tests.benchmarks.workloads import ainc, inc

MILLION = 1_000_000


def drain(chunks):
    deque(chunks, maxlen=0)


async def take(size, results):
    for _ in range(size):
        await anext(results)
    await results.aclose()


def json_tokens(size):
    return map(AIMessageChunk, ["[", *repeat('"word", ', size), "0]"])


def stuck(mark, streamed):
    """A model that repeats one mark, which is no JSON."""

    def work(size):
        parser = JsonOutputParser()
        with suppress(OutputParserException):
            drain(parser.transform(repeat(mark, size))) if streamed else parser.invoke(mark * size)

    return work


async def nap(x):
    await asyncio.sleep(0.1)


async def gathered(size):
    await asyncio.gather(*map(nap, range(size)))


SYNC, ASYNC, THROUGH = RunnableLambda(inc), RunnableLambda(ainc), RunnablePassthrough()
WORK = {
    "batch": (MILLION, lambda n: SYNC.batch(range(n))),
    "abatch": (MILLION, lambda n: asyncio.run(ASYNC.abatch(range(n)))),
    "batch_as_completed": (MILLION, lambda n: drain(islice(SYNC.batch_as_completed(count()), n))),
    "abatch_as_completed": (
        MILLION,
        lambda n: asyncio.run(take(n, ASYNC.abatch_as_completed(count()))),
    ),
    "stream_passthrough": (MILLION, lambda n: drain((THROUGH | THROUGH).transform(repeat("x", n)))),
    "stream_parallel": (
        MILLION,
        lambda n: drain(RunnableParallel(a=THROUGH, b=THROUGH).transform(repeat("x", n // 2))),
    ),
    "add_text": (MILLION, lambda n: add(repeat("x", n))),
    "add_lists": (MILLION, lambda n: add(repeat([1], n))),
    "add_dicts": (MILLION, lambda n: add(repeat(AddableDict(a="x"), n))),
    "add_messages": (MILLION, lambda n: add(repeat(AIMessageChunk("x"), n))),
    "str_parser": (100_000, lambda n: drain(StrOutputParser().transform(json_tokens(n)))),
    "json_parser": (100_000, lambda n: drain(JsonOutputParser().transform(json_tokens(n)))),
    "json_stream_backticks": (40_000, stuck("`", streamed=True)),
    "json_stream_tildes": (40_000, stuck("~", streamed=True)),
    "json_invoke_backticks": (40_000, stuck("`", streamed=False)),
    "json_invoke_tildes": (40_000, stuck("~", streamed=False)),
    "build_and_invoke": (10_000, lambda n: reduce(or_, [inc] * (n - 1), SYNC).invoke(0)),
    "abatch_waiting": (10_000, lambda n: asyncio.run(RunnableLambda(nap).abatch(range(n)))),
    "bare_gather_waiting": (10_000, lambda n: asyncio.run(gathered(n))),
}


def measure(work, size):
    start = time.perf_counter()
    work(size)
    seconds = time.perf_counter() - start
    tracemalloc.start()
    work(size)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds, peak / 1e6


def main():
    print("| Work | Size | Seconds at a tenth | Seconds | MB at a tenth | MB |")
    print("|---|--:|--:|--:|--:|--:|")
    for name in sys.argv[1:] or WORK:
        size, work = WORK[name]
        work(10)
        (a, small), (b, large) = measure(work, size // 10), measure(work, size)
        print(f"| {name} | {size:,} | {a:.3f} | {b:.3f} | {small:.2f} | {large:.2f} |", flush=True)


if __name__ == "__main__":
    main()
