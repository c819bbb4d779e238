"""What a long run holds on to: `python -m tests.benchmarks.soak [CALLS]`.

Calls of every kind take turns in one process, the async ones on one event loop. At each fifth of
the way it collects garbage and counts what is left. It fails if that grows after the first fifth.
"""

import asyncio
import gc
import os
import sys
import threading
from contextlib import aclosing, closing, suppress
from itertools import count, cycle, islice
from pathlib import Path

from lcel import RunnableGenerator, RunnableLambda, RunnableParallel
from tests.support import ainc, fail, inc, retrying


def endless(_):
    yield from count()


async def aendless(_):
    for number in count():
        yield number


async def hang(_):
    await asyncio.Event().wait()


PIPE = RunnableLambda(inc) | inc
PARALLEL = RunnableParallel(a=PIPE, b=inc)
ENDLESS = RunnableParallel(a=RunnableGenerator(endless, aendless), b=inc)
RECOVERING = retrying(RunnableLambda(fail)).with_fallbacks([PIPE])
IN_TIME = PIPE.with_timeout(60)
STUCK = (RunnableLambda(threading.Event.wait) | inc).with_timeout(0.001)
ASYNC = RunnableLambda(ainc) | {"a": ainc, "b": inc}
HANGING = RunnableLambda(hang).with_timeout(0.001)


def leave_a_stream():
    with closing(ENDLESS.stream(0)) as chunks:
        next(chunks)


def time_out():
    with suppress(TimeoutError):
        STUCK.invoke(release := threading.Event())
    release.set()


async def aleave_a_stream():
    async with aclosing(ENDLESS.astream(0)) as chunks:
        await anext(chunks)


async def atime_out():
    with suppress(TimeoutError):
        await HANGING.ainvoke(0)


def jobs(run):
    return [
        lambda: PIPE.invoke(0),
        lambda: PIPE.batch([0] * 8),
        leave_a_stream,
        lambda: PARALLEL.invoke(0),
        lambda: RECOVERING.invoke(0),
        lambda: IN_TIME.invoke(0),
        time_out,
        lambda: run(ASYNC.abatch([0] * 4)),
        lambda: run(aleave_a_stream()),
        lambda: run(atime_out()),
    ]


def resident_mb():
    """Linux only."""
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def main(calls=100_000):
    print("| Calls | Threads | Tasks | Objects | Resident MB |\n|--:|--:|--:|--:|--:|")
    rows = []
    with asyncio.Runner() as runner:
        turns = cycle(jobs(runner.run))
        for fifth in range(1, 6):
            for job in islice(turns, calls // 5):
                job()
            gc.collect()
            tasks = asyncio.all_tasks(runner.get_loop())
            row = threading.active_count(), len(tasks), len(gc.get_objects()), resident_mb()
            print("| {:,} | {} | {} | {:,} | {:.1f} |".format(calls * fifth // 5, *row), flush=True)
            rows.append(row)
    slack = {"threads": 8, "tasks": 0, "objects": 1000, "memory": 2}
    for (name, allowed), first, last in zip(slack.items(), rows[0], rows[-1]):
        assert last <= first + allowed, f"{name} grew from {first} to {last}"


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
