"""Four other figures: `python -m tests.benchmarks.costs processes|files|saving|plugin`."""

import multiprocessing
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict
from uuid import uuid4

from lcel import RunnableLambda
from lcel.graph import START, InMemorySaver, StateGraph, register_type
from lcel.llm import AIMessage
from tests.mypy import checkers, score

OTHERS = ("pydantic", "rich", "hypothesis", "openai.types")


def seconds(function, *args, **kwargs):
    start = time.perf_counter()
    function(*args, **kwargs)
    return time.perf_counter() - start


def crunch(x):
    return sum(n * n for n in range(200_000))


def processes():
    """A CPU-bound batch on two processes, beside the bare executor."""
    inputs, step = range(128), RunnableLambda(crunch)
    for method in ("spawn", "fork"):
        with ProcessPoolExecutor(2, multiprocessing.get_context(method)) as pool:
            rounds = [
                (
                    seconds(lambda: [*map(crunch, inputs)]),
                    seconds(lambda: [*pool.map(crunch, inputs)]),
                    seconds(step.batch, inputs, {"executor": pool}),
                )
                for _ in range(15)
            ]
        alone, bare, ours = map(min, zip(*rounds))
        print(f"{method}: bare {alone / bare:.2f}x, lcel {alone / ours:.2f}x, {bare / ours:.0%}")


def files():
    """The file of a chat that adds one 100-character message in each superstep."""
    from tests.langchain.libraries import OURS, THEIRS

    def size(lib, steps):
        graph = lib.StateGraph(lib.MessagesState).add_edge(lib.START, "say")
        graph.add_node("say", lambda _: {"messages": [lib.AIMessage("x" * 100)]})
        graph.add_conditional_edges("say", lambda s: "say" if len(s["messages"]) < steps else [])
        with tempfile.TemporaryDirectory() as folder:
            with lib.SqliteSaver.from_conn_string(f"{folder}/db") as saver:
                graph.compile(saver).invoke({"messages": []}, {"configurable": {"thread_id": "t"}})
            return Path(folder, "db").stat().st_size / 1e6

    for steps in (100, 1000):
        print(f"{steps}: lcel {size(OURS, steps):.2f} MB, LangGraph {size(THEIRS, steps):.1f} MB")


def saving():
    """A superstep that only counts, while the state has a list of 1,000 items of some kind."""

    @register_type
    @dataclass
    class Fields:
        text: str

    class Plain:
        def __init__(self, text):
            self.text = text

    class State(TypedDict):
        n: int
        items: list

    def run(app, items, steps):
        thread = {"configurable": {"thread_id": uuid4()}}
        return seconds(app.invoke, {"n": steps, "items": items}, thread)

    register_type(Plain, dump=lambda each: each.text, load=Plain)
    graph = StateGraph(State).add_node("count", lambda state: {"n": state["n"] - 1})
    graph.add_edge(START, "count").add_conditional_edges(
        "count", lambda s: "count" if s["n"] else []
    )
    app = graph.compile(InMemorySaver())
    kinds = {"messages": AIMessage, "dicts": dict.fromkeys, "dataclasses": Fields, "plain": Plain}
    for name, make in kinds.items():
        items = [make("x") for _ in range(1000)]
        one, more = (min(run(app, items, steps) for _ in range(5)) for steps in (1, 201))
        print(f"{name}: {(more - one) / 200 * 1e3:.2f} ms")


def plugin():
    """Cold checks with and without the plugin, and warm ones of long and deep pipelines."""
    head = "from lcel import RunnableLambda as R\ndef up(n: int) -> int: return n + 1\np = R(up)"
    nested = "up"
    for _ in range(6):
        nested = f"R(up) | {{'a': {nested}, 'b': lambda n: n + 1}} | (lambda row: row['b'])"
    pipes = {f"{n} steps": head + " | up | (lambda n: n + 1)" * (n // 2) for n in (50, 100, 200)}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        cold = {
            "cases": checkers.write(folder, score.cases(*score.FIRST)),
            "code without lcel": [f"--package={name}" for name in OTHERS],
        }
        for n, (label, files) in enumerate(cold.items()):
            for on in (False, True):
                runs = [
                    seconds(checkers.mypy, folder, files, cache=f"c{n}{on}{r}", plugin=on)
                    for r in range(3)
                ]
                print(f"cold, {label}, plugin={on}: {min(runs):.1f} s")
        for label, source in {"warm-up": head, **pipes, "6 deep": f"{head}\nq = {nested}"}.items():
            files = checkers.write(folder, {"p": source})
            print(f"{label}: {seconds(checkers.mypy, folder, files):.2f} s")


if __name__ == "__main__":
    globals()[sys.argv[1]]()
