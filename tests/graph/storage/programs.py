"""Graphs for the tests of files. As a script: a function's name, and then its arguments."""

import operator
import os
import sys
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from typing import Annotated, TypedDict
from uuid import UUID

from lcel.graph import END, START, Command, Send, SqliteSaver, SqliteStore, StateGraph, interrupt
from lcel.llm import AIMessage, AIMessageChunk, HumanMessage, SystemMessage, ToolMessage

ROUNDS = 15
EVERY_TYPE = [
    *(None, True, 1, 2**70, 0.5, float("inf"), "潮", b"\0", (1,), {1}, frozenset([1]), {1: "$"}),
    *(date(2026, 1, 2), time(3, 4), datetime(2026, 1, 2, tzinfo=UTC), timedelta(1, 2, 3)),
    *(UUID(int=1), Decimal("1.10"), SystemMessage("s"), HumanMessage("h", id="1")),
    *(AIMessage("", tool_calls=[{"name": "f", "args": {}, "id": "c"}]), AIMessageChunk("a")),
    ToolMessage("t", tool_call_id="c"),
]


class State(TypedDict, total=False):
    n: int
    log: Annotated[list, operator.add]


def thread(id):
    return {"configurable": {"thread_id": id}}


def counting():
    """Each round has two nodes side by side, a subgraph and a join."""

    class Inner(TypedDict):
        n: int

    inner = StateGraph(Inner).add_edge(START, "up")
    inner.add_sequence([("up", lambda s: {"n": s["n"] + 2}), ("down", lambda s: {"n": s["n"] - 1})])
    graph = StateGraph(State).add_node("next", inner.compile()).add_edge(["a", "b"], "next")
    for name in "ab":
        graph.add_node(name, lambda s, name=name: {"log": [f"{name}{s['n']}"]}).add_edge(
            START, name
        )
    return graph.add_conditional_edges("next", lambda s: ["a", "b"] if s["n"] < ROUNDS else END)


def pausing():
    """It pauses with a finished `Send`, half a join, and a subgraph that has had one answer."""
    inner = StateGraph(State).add_edge(START, "ask")
    inner.add_node("ask", lambda s: {"log": [interrupt("first?"), interrupt("second?")]})
    graph = StateGraph(State).add_node("fill", lambda s: {"log": EVERY_TYPE})
    graph.add_node("team", lambda s: inner.compile().invoke({})).add_edge("fill", "team")
    graph.add_node("sent", lambda n: {"n": n}).add_conditional_edges(
        "fill", lambda s: Send("sent", 7)
    )
    graph.add_node("last", lambda s: {"log": ["last"]}).add_edge(["fill", "team"], "last")
    return graph.add_edge(START, "fill")


def delegating(how, ran):
    """It calls a subgraph that asks, as a node or on each input of a batch."""

    def begin(state):
        ran.append(name := "ab"[state.get("n", 0)])
        return {"name": name}

    class Inner(State):
        name: str

    inner = StateGraph(Inner).add_node(begin).add_edge(START, "begin").add_edge("begin", "ask")
    inner.add_node("ask", lambda s: {"log": [f"{s['name']}: {interrupt(s['name'] + '?')}"]})
    team = inner.compile()

    def batch(state):
        outputs = team.batch([{"n": 0}, {"n": 1}], {"max_concurrency": 1})
        return {"log": [each["log"][0] for each in outputs]}

    node = batch if how == "batch" else team
    return StateGraph(State).add_node("team", node).add_edge(START, "team")


def count(path, id):
    with SqliteSaver.from_conn_string(path) as saver:
        saver._connection.execute("PRAGMA synchronous = OFF")  # Nothing kills this run.
        app = counting().compile(saver)
        return app.invoke(None if app.get_state(thread(id)).metadata else {"n": 0}, thread(id))


def count_and_tell(path, id, pipe):
    """`count`, writing a byte to `pipe` as each statement begins, so that a kill can be aimed."""
    with SqliteSaver.from_conn_string(path) as saver:
        saver._connection.set_trace_callback(lambda _: os.write(pipe, b"."))
        counting().compile(saver).invoke({"n": 0}, thread(id))


def fixture(path):
    with SqliteSaver.from_conn_string(path) as saver, SqliteStore.from_conn_string(path) as store:
        app = pausing().compile(saver)
        app.invoke({"log": ["in"]}, thread("paused"))
        app.invoke(Command(resume="one"), thread("paused"))
        store.put(("users", "ada"), "all", {"values": EVERY_TYPE})


def fixture_in_order(path):
    with SqliteSaver.from_conn_string(path) as saver:
        for id in ("subgraph", "batch"):
            (app := delegating(id, []).compile(saver)).invoke({}, thread(id))
        app.invoke(Command(resume="first"), thread("batch"))


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
