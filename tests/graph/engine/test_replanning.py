"""What runs after an edit: only what the edit itself makes the routers choose otherwise."""

import operator
from typing import Annotated, NamedTuple, TypedDict

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lcel.graph import END, START, Command, InMemorySaver, Send, StateGraph, interrupt
from tests.graph.support import ONE
from tests.support import tries


class Job(TypedDict):
    is_on: bool
    note: str
    item: str
    items: list[str]
    log: Annotated[list[str], operator.add]


def logging(name, runs, asks=False):
    def node(state):
        entry = state.get("item", name) if name == "each" else name
        if asks or entry.isupper():
            interrupt(entry)
        runs.append(entry)
        return {"log": [entry]}

    return node


def graph_of(runs, *names):
    """A node whose name is in capitals asks, and so does "each" about such an item."""
    graph = StateGraph(Job)
    for name in names:
        graph.add_node(name, logging(name, runs), defer=name == "last")
    return graph


def to_the_end(app, between=lambda: None):
    while app.get_state(ONE).next:
        between()
        asked = app.get_state(ONE).interrupts
        app.invoke(Command(resume={each.id: True for each in asked}) if asked else None, ONE)
    return app.get_state(ONE).values["log"]


def switch(on, off):
    return lambda state: on if state["is_on"] else off


def each_item(state):
    return [Send("each", {"item": item}) for item in state["items"]]


def each_item_with_the_state(state):
    return [Send("each", {**state, "item": item}) for item in state["items"]]


@pytest.mark.parametrize(
    ("on", "off", "expected"),
    [
        (["ASKS", "last"], ["ASKS", "last"], ["ASKS", "last"]),
        (["ASKS", "last"], ["last"], ["last"]),
        (["last"], ["other", "last"], ["other", "last"]),
    ],
)
def test_a_deferred_node_still_runs_once_and_last(saver, on, off, expected):
    runs = []
    graph = graph_of(runs, "ASKS", "other", "last").add_conditional_edges(START, switch(on, off))
    app = graph.compile(saver, interrupt_before=["last"])
    app.invoke({"is_on": True}, ONE)
    app.update_state(ONE, {"is_on": False})
    assert to_the_end(app) == runs == expected


def test_a_deferred_node_does_not_start_a_stopped_thread(saver):
    graph = graph_of([], "ASKS", "last").add_edge(START, "ASKS").add_edge(START, "last")
    app = graph.compile(saver)
    app.invoke({}, ONE)
    app.update_state(ONE, None, as_node=END)
    app.update_state(ONE, {"note": "cancelled"})
    assert app.get_state(ONE).next == ()


@pytest.mark.parametrize("as_node", [None, START])
@pytest.mark.parametrize("others", [[], ["ASKS"]])
def test_an_edit_takes_back_the_choice_of_a_deferred_node(saver, others, as_node):
    graph = graph_of([], "ASKS", "last")
    graph.add_conditional_edges(START, switch([*others, "last"], others))
    app = graph.compile(saver, interrupt_before=["last"])
    app.invoke({"is_on": True}, ONE)
    if hasattr(saver, "prune"):
        saver.prune(["one"])
    app.update_state(ONE, {"is_on": False}, as_node)
    assert to_the_end(app) == others


@pytest.mark.parametrize("has_an_edge", [False, True])
def test_a_deferred_node_stays_if_more_than_the_last_routers_chose_it(saver, has_an_edge):
    graph = graph_of([], "quote", "ASKS", "last").add_edge(START, "quote")
    graph.add_conditional_edges("quote", switch(["ASKS", "last"], ["ASKS"]))
    if has_an_edge:
        graph.add_edge("quote", "last")
    else:
        graph.add_conditional_edges(START, switch("last", END))
    app = graph.compile(saver)
    app.invoke({"is_on": True}, ONE)
    app.update_state(ONE, {"is_on": False})
    assert to_the_end(app) == ["quote", "ASKS", "last"]


def test_a_deferred_node_of_a_stopped_run_is_not_in_the_next(saver):
    graph = graph_of([], "ASKS", "other", "last")
    app = graph.add_conditional_edges(START, switch(["ASKS", "last"], "other")).compile(saver)
    app.invoke({"is_on": True}, ONE)
    app.update_state(ONE, None, as_node=END)
    assert app.invoke({"is_on": False}, ONE)["log"] == ["other"]


def test_a_deferred_node_waits_through_an_edit_as_another_node(saver):
    graph = graph_of([], "ASKS", "quote", "other", "last")
    app = graph.add_conditional_edges(START, lambda state: ["ASKS", "quote", "last"]).compile(saver)
    app.invoke({}, ONE)
    app.update_state(ONE, None, as_node="other")
    assert to_the_end(app) == ["quote", "last"]


def test_dropping_all_that_waits_passes_no_breakpoint(saver):
    runs = []
    graph = graph_of(runs, "ASKS", "quote", "pay").add_edge("quote", "pay")
    graph.add_conditional_edges(START, switch(["ASKS", "quote"], ["quote"]))
    app = graph.compile(saver, interrupt_before=["pay"])
    app.invoke({"is_on": True}, ONE)
    app.update_state(ONE, {"is_on": False})
    app.invoke(None, ONE)
    assert (app.get_state(ONE).next, runs) == (("pay",), ["quote"])


def test_the_router_of_a_finished_task_sees_the_edit(saver):
    graph = graph_of([], "ASKS", "quote", "pay", "skip").add_edge(START, "ASKS")
    graph.add_edge(START, "quote").add_conditional_edges("quote", switch("pay", "skip"))
    app = graph.compile(saver)
    app.invoke({"is_on": True}, ONE)
    app.update_state(ONE, {"is_on": False})
    assert to_the_end(app) == ["ASKS", "quote", "skip"]


@pytest.mark.parametrize(
    ("edits", "expected"),
    [
        ([{"items": ["a"]}, {"items": ["a", "c"]}], ["a", "c"]),
        ([{"items": ["B"]}, {"items": ["a", "B"]}], ["a", "B"]),
        ([{"items": []}, {"items": ["B", "a"]}], ["a", "B"]),
        ([{"items": ["B"]}, {"note": "seen"}], ["a", "B"]),
        ([{"item": "B"}], ["a", "B"]),
        ([{"item": "other"}], ["a", "B"]),
    ],
)
@pytest.mark.parametrize("router", [each_item, each_item_with_the_state])
def test_each_item_is_done_once(saver, router, edits, expected):
    runs = []
    app = graph_of(runs, "each").add_conditional_edges(START, router).compile(saver)
    app.invoke({"items": ["a", "B"], "item": "a"}, ONE)
    for edit in edits:
        app.update_state(ONE, edit)
        if hasattr(saver, "prune"):
            saver.prune(["one"])
    assert to_the_end(app) == runs == expected


def test_a_send_that_only_repeats_the_state_is_not_taken_for_one_that_was_dropped(saver):
    def router(state):
        return ["ASKS", Send("each", {"item": state["item"]})] if state["item"] else ["ASKS"]

    runs = []
    graph = StateGraph(Job).add_node("each", logging("each", runs))
    graph.add_node("ASKS", logging("ASKS", runs))
    app = graph.add_conditional_edges(START, router).compile(saver)
    app.invoke({"item": "a"}, ONE)
    app.update_state(ONE, {"item": ""})
    app.update_state(ONE, {"item": "b"})
    assert to_the_end(app) == ["a", "ASKS", "b"]


def test_a_dropped_subgraph_goes_on_where_it_was_even_after_pruning(saver):
    runs = []
    inner = graph_of(runs, "quote", "ASKS").add_edge(START, "quote").add_edge("quote", "ASKS")
    graph = StateGraph(Job).add_node("inner", inner.compile())
    app = graph.add_conditional_edges(START, switch("inner", END)).compile(saver)
    app.invoke({"is_on": True}, ONE)
    app.update_state(ONE, {"is_on": False})
    if hasattr(saver, "prune"):
        saver.prune(["one"])
    app.update_state(ONE, {"is_on": True})
    assert to_the_end(app) == runs == ["quote", "ASKS"]


def side_by_side(saver, router):
    """The nodes "a" and "b" have run, and only the first has written the note."""
    graph = graph_of([], "b", "on", "off", "noted", "blank")
    graph.add_node("a", lambda state: {"note": None}).add_edge(START, "a").add_edge(START, "b")
    graph.add_conditional_edges("a", switch("on", "off")).add_conditional_edges("b", router)
    app = graph.compile(saver, interrupt_after=["a"])
    app.invoke({"is_on": True, "note": "first"}, ONE)
    return app


def test_an_edit_for_one_router_leaves_the_choice_of_another(saver):
    app = side_by_side(saver, lambda state: "noted" if state["note"] else "blank")
    app.update_state(ONE, {"is_on": False})
    assert app.get_state(ONE).next == ("noted", "off")


def test_an_edit_may_mend_a_value_on_which_a_router_would_fail(saver):
    app = side_by_side(saver, lambda state: "noted" if len(state["note"]) else "blank")
    app.update_state(ONE, {"note": ""})
    assert app.get_state(ONE).next == ("blank", "on")


def test_an_edit_as_a_node_stands_for_all_of_its_tasks_that_wait(saver):
    runs = []
    app = graph_of(runs, "each").add_conditional_edges(START, each_item).compile(saver)
    app.invoke({"items": ["a", "B", "C"]}, ONE)
    app.update_state(ONE, {"log": ["refused"]}, as_node="each")
    assert (to_the_end(app), runs) == (["a", "refused"], ["a"])


# Any graph. Its routers also read the log, so they would notice a write that is not the edit's.

NAMES = "abcde"


class Part(NamedTuple):
    """A node, and where it leads among the later ones."""

    asks: bool
    is_deferred: bool
    edges: list[str]
    routes: list[list[str]]
    waits_for: list[str]


def some(names):
    return st.lists(st.sampled_from(names), unique=True) if names else st.just([])


def parts(at):
    later = some(NAMES[at + 1 :])
    routes = st.lists(later, min_size=4, max_size=4)
    is_deferred = st.sampled_from([False, False, True])
    return st.builds(Part, st.booleans(), is_deferred, later, routes, some(NAMES[:at]))


def started(first, plan):
    def router(routes):
        return lambda state: routes[2 * state["is_on"] + len(state["log"]) % 2]

    runs = []
    graph = StateGraph(Job).add_conditional_edges(START, router(first))
    for name, part in zip(NAMES, plan):
        graph.add_node(name, logging(name, runs, part.asks), defer=part.is_deferred)
        graph.add_conditional_edges(name, router(part.routes))
        for target in part.edges:
            graph.add_edge(name, target)
        if len(part.waits_for) > 1:
            graph.add_edge(part.waits_for, name)
    app = graph.compile(InMemorySaver())
    app.invoke({"is_on": True}, ONE)
    return app, runs


FIRST = st.lists(some(NAMES), min_size=4, max_size=4)
PLANS = st.tuples(*map(parts, range(len(NAMES))))


@settings(max_examples=tries(200))
@given(first=FIRST, plan=PLANS)
def test_an_edit_that_no_router_reads_changes_nothing_that_runs(first, plan):
    untouched, _ = started(first, plan)
    app, runs = started(first, plan)
    log = to_the_end(app, lambda: app.update_state(ONE, {"note": "seen"}))
    assert log == to_the_end(untouched)
    assert sorted(runs) == sorted(log)


@settings(max_examples=tries(200))
@given(first=FIRST, plan=PLANS)
def test_an_edit_and_its_undoing_lose_and_repeat_nothing_that_has_finished(first, plan):
    app, runs = started(first, plan)
    before = app.get_state(ONE)
    finished = {task.name for task in before.tasks if task.result}
    app.update_state(ONE, {"is_on": False})
    app.update_state(ONE, {"is_on": True})
    after = app.get_state(ONE)
    assert not finished & {task.name for task in after.tasks if task.result is None}
    assert sorted(after.values["log"]) == sorted(before.values["log"])
    assert sorted(to_the_end(app)) == sorted(runs)
