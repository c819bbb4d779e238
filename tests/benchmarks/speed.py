"""Time lcel beside LangChain and plain Python: `python -m tests.benchmarks.speed [WORKLOAD ...]`.

The three must give the same result. They are timed in turn, five times, and the best counts.
"""

import sys
import time

from tests.benchmarks.workloads import WORKLOADS
from tests.langchain.libraries import OURS, THEIRS


def jobs(name):
    build, by_hand, _ = WORKLOADS[name]
    return by_hand, build(OURS), build(THEIRS)


def microseconds(job):
    calls, start = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - start) < 0.1:
        job()
        calls += 1
    return elapsed / calls * 1e6


def main():
    print("| Workload | Plain Python µs | lcel µs | LangChain µs | Speed-up | Target |")
    print("|---|--:|--:|--:|--:|--:|")
    for name in sys.argv[1:] or WORKLOADS:
        three = jobs(name)
        assert three[0]() == three[1]() == three[2](), name
        plain, ours, theirs = map(min, zip(*([*map(microseconds, three)] for _ in range(5))))
        times = " | ".join(f"{each:,.{int(each < 100)}f}" for each in (plain, ours, theirs))
        print(f"| {name} | {times} | {theirs / ours:,.1f} | {WORKLOADS[name][2]} |")


if __name__ == "__main__":
    main()
