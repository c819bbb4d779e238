"""The work that is timed. Each is built from a library's names, and has a twin in plain Python."""

import asyncio
import atexit
import json
import os
import random
import sqlite3
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import reduce
from operator import or_
from typing import TypedDict

WORKLOADS = {}
_loop = asyncio.new_event_loop()
atexit.register(_loop.close)
wait_for = _loop.run_until_complete


def workload(target, by_hand):
    """`target` is the speed-up over LangChain that lcel aims at."""

    def register(build):
        WORKLOADS[build.__name__] = build, by_hand, target

    return register


def inc(x):
    return x + 1


async def ainc(x):
    return x + 1


def piped(lib, step, length):
    return reduce(or_, [step] * (length - 1), lib.RunnableLambda(step))


def repeated(step, times, x=0):
    for _ in range(times):
        x = step(x)
    return x


async def arepeated(times, x):
    for _ in range(times):
        x = await ainc(x)
    return x


async def drained(chunks):
    return [chunk async for chunk in chunks]


async def in_turn(call, count):
    return [await call(x) for x in range(count)]


def python(program):
    # An installed package has its bytecode cached, so the checkout gets a cache too.
    cache = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": f"{tempfile.gettempdir()}/lcel"}
    return subprocess.check_output([sys.executable, "-c", program], env=os.environ | cache)


@workload(8, lambda: python("print(abs(-1))"))
def cold_start(lib):
    program = f"from {lib.home} import RunnableLambda as R; print((R(abs) | str).invoke(-1))"
    return lambda: python(program)


@workload(5, lambda: not [inc] * 10)
def build_10_steps(lib):
    return lambda: not piped(lib, inc, 10)


@workload(500, lambda: repeated(inc, 10))
def invoke_10_steps(lib):
    pipe = piped(lib, inc, 10)
    return lambda: pipe.invoke(0)


@workload(300, lambda: repeated(inc, 10))
def invoke_with_config(lib):
    pipe = piped(lib, inc, 10)
    config = {"tags": ["a"], "metadata": {"user": 1}, "configurable": {"k": 2}}
    return lambda: pipe.invoke(0, config)


def noting_each_step():
    starts = [None]
    return repeated(lambda x: starts.append(x) or inc(x), 10), len(starts)


@workload(15, noting_each_step)
def invoke_observed(lib):
    class Starts(lib.BaseCallbackHandler):
        count = 0

        def on_chain_start(self, *args, **kwargs):
            self.count += 1

    pipe = piped(lib, inc, 10)
    return lambda: (pipe.invoke(0, {"callbacks": [starts := Starts()]}), starts.count)


@workload(50, lambda: inc(0))
def invoke_guarded(lib):
    guarded = lib.RunnableLambda(inc).with_retry().with_fallbacks([lib.RunnableLambda(inc)])
    return lambda: guarded.invoke(0)


@workload(50, lambda: {"a": inc(0), "b": inc(0), "c": inc(0), "d": 0})
def parallel_4_branches(lib):
    branches = lib.RunnableParallel(a=inc, b=inc, c=inc, d=lib.RunnablePassthrough())
    return lambda: branches.invoke(0)


@workload(500, lambda: [repeated(inc, 5, x) for x in range(200)])
def batch_200_inputs(lib):
    pipe, inputs = piped(lib, inc, 5), list(range(200))
    return lambda: pipe.batch(inputs)


WAITS = random.Random(0).choices([0.002, 0.04], weights=[9, 1], k=64)


def wait(slot):
    time.sleep(WAITS[slot])
    return slot + 1


def waiting_on_threads():
    with ThreadPoolExecutor(16) as pool:
        return list(pool.map(lambda slot: repeated(wait, 4, slot), range(0, 64, 4)))


@workload(1.5, waiting_on_threads)
def batch_uneven_waits(lib):
    pipe = piped(lib, wait, 4)
    return lambda: pipe.batch(list(range(0, 64, 4)), {"max_concurrency": 16})


@workload(200, lambda: wait_for(in_turn(lambda x: arepeated(10, x), 10)))
def ainvoke_async_steps(lib):
    pipe = piped(lib, ainc, 10)
    return lambda: wait_for(in_turn(pipe.ainvoke, 10))


@workload(30, lambda: wait_for(asyncio.to_thread(repeated, inc, 10)))
def ainvoke_sync_steps(lib):
    pipe = piped(lib, inc, 10)
    return lambda: wait_for(pipe.ainvoke(0))


@workload(100, lambda: wait_for(in_turn(lambda x: arepeated(5, x), 200)))
def abatch_200_inputs(lib):
    pipe, inputs = piped(lib, ainc, 5), list(range(200))
    return lambda: wait_for(pipe.abatch(inputs))


def tokens(counts):
    for count in counts:
        yield from ["token "] * count


def upper(chunks):
    for chunk in chunks:
        yield chunk.upper()


@workload(8, lambda: list(upper(upper(upper(tokens([1000]))))))
def stream_1000_chunks(lib):
    pipe = lib.RunnableGenerator(tokens) | upper | upper | upper
    return lambda: list(pipe.stream(1000))


async def just(value):
    yield value


async def atokens(counts):
    async for count in counts:
        for _ in range(count):
            yield "token "


async def aupper(chunks):
    async for chunk in chunks:
        yield chunk.upper()


@workload(20, lambda: wait_for(drained(aupper(aupper(aupper(atokens(just(1000))))))))
def astream_1000_chunks(lib):
    pipe = lib.RunnableGenerator(atokens) | aupper | aupper | aupper
    return lambda: wait_for(drained(pipe.astream(1000)))


async def events():
    for x in range(11):
        yield {"event": "start", "data": x}
        yield {"event": "stream", "data": (x := await ainc(x))}
        yield {"event": "end", "data": x}


@workload(8, lambda: len(wait_for(drained(events()))))
def astream_events_10_steps(lib):
    pipe = piped(lib, ainc, 10)
    return lambda: len(wait_for(drained(pipe.astream_events(0, version="v2"))))


@workload(
    25, lambda: [{"content": f"Use this: {'why?'.upper()}"}, {"content": "why?"}][0]["content"]
)
def prompt_model_parser(lib):
    pipe = (
        lib.RunnablePassthrough.assign(context=lambda row: row["question"].upper())
        | lib.ChatPromptTemplate([("system", "Use this: {context}"), ("human", "{question}")])
        | (lambda prompt: lib.AIMessage(prompt.to_messages()[0].content))
        | lib.StrOutputParser()
    )
    return lambda: str(pipe.invoke({"question": "why?"}))


class Count(TypedDict):
    n: int


def count(state):
    return {"n": state["n"] + 1}


def counting(lib):
    graph = lib.StateGraph(Count).add_node(count).add_edge(lib.START, "count")
    return graph.add_conditional_edges("count", lambda s: "count" if s["n"] < 100 else lib.END)


@workload(20, lambda: repeated(count, 100, {"n": 0}))
def graph_100_supersteps(lib):
    app = counting(lib).compile()
    return lambda: app.invoke({"n": 0}, {"recursion_limit": 200})


def saving_each_step():
    def step(state):
        file.execute("INSERT INTO states VALUES (?)", [json.dumps(state := count(state))])
        return state

    with (
        tempfile.TemporaryDirectory() as folder,
        closing(sqlite3.connect(f"{folder}/db", isolation_level=None)) as file,
    ):
        file.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=2; CREATE TABLE states (s)")
        return repeated(step, 100, {"n": 0})


@workload(1.5, saving_each_step)
def graph_100_saved_supersteps(lib):
    graph, config = counting(lib), {"recursion_limit": 200, "configurable": {"thread_id": "t"}}

    def job():
        with (
            tempfile.TemporaryDirectory() as folder,
            lib.SqliteSaver.from_conn_string(f"{folder}/db") as saver,
        ):
            return graph.compile(saver).invoke({"n": 0}, config)

    return job
