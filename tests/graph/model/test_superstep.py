"""One superstep: ready nodes run together on one snapshot, then writes are merged."""

import asyncio
import operator
import threading
from typing import Annotated, TypedDict

import pytest

from lcel.graph import (
    REMOVE_ALL_MESSAGES,
    START,
    InvalidUpdateError,
    Send,
    StateGraph,
    add_messages,
)
from lcel.llm import AIMessage, HumanMessage, RemoveMessage
from tests.graph.support import in_a_row, says
from tests.support import PATIENCE


class State(TypedDict, total=False):
    n: int
    log: Annotated[list[str], operator.add]


def side_by_side(**nodes):
    graph = StateGraph(State)
    for name, node in nodes.items():
        graph.add_node(name, node).add_edge(START, name)
    return graph


def uneven_branches():
    graph = side_by_side(long=says("long"), short=says("short"))
    graph.add_node("longer", says("longer")).add_edge("long", "longer")
    return graph.add_node("join", says("join"))


def test_a_reducer_merges_writes_and_a_plain_key_is_replaced():
    class Scores(TypedDict):
        last: int
        best: Annotated[int, lambda old, new: max(old, new)]
        seen: Annotated[list[int], operator.add]

    graph = StateGraph(Scores)
    graph.add_node("high", lambda s: {"last": 9, "best": 9, "seen": [9]})
    graph.add_node("low", lambda s: {"last": 2, "best": 2, "seen": [2]})
    graph.add_edge(START, "high").add_edge("high", "low")
    result = graph.compile().invoke({"last": 5, "best": 5, "seen": [5]})
    assert result == {"last": 2, "best": 9, "seen": [5, 9, 2]}


def test_add_messages_appends_new_messages_and_replaces_by_id():
    before = [HumanMessage("hi", id="1"), AIMessage("draft", id="2")]
    after = add_messages(before, [AIMessage("final", id="2"), HumanMessage("thanks")])
    assert [m.content for m in after] == ["hi", "final", "thanks"]
    assert after[-1].id not in (None, "1", "2")
    assert [m.content for m in before] == ["hi", "draft"]


def test_parallel_nodes_see_the_same_snapshot():
    written = threading.Event()

    def a_writer(state):
        written.set()
        return {"n": 99}

    def reader(state):
        assert written.wait(PATIENCE)
        return {"log": [f"saw {state['n']}"]}

    app = side_by_side(a_writer=a_writer, reader=reader).compile()
    assert app.invoke({"n": 1}) == {"n": 99, "log": ["saw 1"]}


def test_parallel_nodes_overlap_and_merge_in_a_fixed_order():
    b_done = threading.Event()

    def a(state):
        assert b_done.wait(PATIENCE)
        return {"log": ["a"]}

    def b(state):
        b_done.set()
        return {"log": ["b"]}

    assert side_by_side(a=a, b=b).compile().invoke({"log": []}) == {"log": ["a", "b"]}


def test_async_nodes_overlap_and_mix_with_sync_ones():
    async def main():
        b_started = asyncio.Event()

        async def a(state):
            await asyncio.wait_for(b_started.wait(), PATIENCE)
            return {"log": ["a"]}

        async def b(state):
            b_started.set()
            return {"log": ["b"]}

        return await side_by_side(a=a, b=b, c=says("c")).compile().ainvoke({"log": []})

    assert asyncio.run(main()) == {"log": ["a", "b", "c"]}


def test_two_writes_to_a_plain_key_in_one_step_are_refused():
    class Vote(TypedDict):
        verdict: str

    graph = StateGraph(Vote)
    graph.add_node("yes", lambda s: {"verdict": "yes"}).add_edge(START, "yes")
    graph.add_node("no", lambda s: {"verdict": "no"}).add_edge(START, "no")
    with pytest.raises(InvalidUpdateError, match="verdict"):
        graph.compile().invoke({"verdict": "open"})


def test_a_join_waits_for_all_its_sources_and_runs_once():
    app = uneven_branches().add_edge(["longer", "short"], "join").compile()
    assert app.invoke({"log": []})["log"] == ["long", "short", "longer", "join"]


def test_separate_edges_run_their_target_once_per_step_that_reaches_it():
    graph = uneven_branches().add_edge("longer", "join").add_edge("short", "join")
    assert graph.compile().invoke({"log": []})["log"].count("join") == 2


def test_a_router_can_pick_several_nodes():
    graph = StateGraph(State)
    for name in ("db", "docs", "risks"):
        graph.add_node(name, says(name))
    graph.add_conditional_edges(START, lambda s: ["db", "risks"])
    assert graph.compile().invoke({"log": []}) == {"log": ["db", "risks"]}


def test_send_maps_a_node_over_private_inputs_and_the_next_node_reduces():
    def fan_out(state):
        return [Send("work", {"item": i}) for i in range(state["n"])]

    def work(task):
        assert list(task) == ["item"]
        return {"log": [str(task["item"])]}

    graph = StateGraph(State).add_node(work)
    graph.add_node("total", lambda s: {"log": [f"{len(s['log'])} done"]})
    graph.add_conditional_edges(START, fan_out).add_edge("work", "total")
    expected = [*map(str, range(12)), "12 done"]
    assert graph.compile().invoke({"n": 12}) == {"n": 12, "log": expected}


def test_add_messages_removes_by_id_and_takes_any_form():
    chat = add_messages([HumanMessage("a", id="1")], ("ai", "b"))
    assert [m.content for m in add_messages(chat, RemoveMessage("1"))] == ["b"]
    assert [m.content for m in add_messages(chat, [RemoveMessage(REMOVE_ALL_MESSAGES), "c"])] == [
        "c"
    ]
    with pytest.raises(ValueError, match="'7'"):
        add_messages(chat, RemoveMessage("7"))


def test_a_reducer_that_works_in_place_is_not_applied_twice():
    class Log(TypedDict):
        log: Annotated[list[str], operator.iadd]

    graph = StateGraph(Log).add_node("a", says("a")).add_edge(START, "a")
    graph.add_conditional_edges("a", lambda s: "a" if len(s["log"]) < 2 else [])
    assert [each["log"] for each in graph.compile().stream({}, stream_mode="values")] == [
        ["a"],
        ["a", "a"],
    ]


def test_a_deferred_node_waits_for_the_longer_branch():
    graph = StateGraph(State)
    for name in ("quick", "slow1", "slow2", "sum"):
        graph.add_node(name, lambda state, name=name: {"log": [name]}, defer=name == "sum")
    for edge in [(START, "quick"), (START, "slow1"), ("slow1", "slow2")]:
        graph.add_edge(*edge)
    graph.add_edge("quick", "sum").add_edge("slow2", "sum")
    assert graph.compile().invoke({"log": []}) == {"log": ["quick", "slow1", "slow2", "sum"]}


def test_parallel_subgraphs_may_both_read_a_key():
    class Review(TypedDict, total=False):
        text: str
        words: int
        shouted: str

    graph = StateGraph(Review)
    graph.add_node("count", in_a_row(Review, lambda s: {"words": len(s["text"].split())}))
    graph.add_node("shout", in_a_row(Review, lambda s: {"shouted": s["text"].upper()}))
    graph.add_edge(START, "count")
    graph.add_edge(START, "shout")
    result = graph.compile().invoke({"text": "very good"})
    assert result == {"text": "very good", "words": 2, "shouted": "VERY GOOD"}
