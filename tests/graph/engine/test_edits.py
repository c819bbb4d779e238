"""An edit goes on top of what a snapshot shows, and no finished task is lost or done twice."""

import operator
from dataclasses import dataclass, field, replace
from typing import Annotated, TypedDict
from uuid import uuid4

import pytest
from pydantic import AfterValidator

from lcel.graph import (
    END,
    START,
    Command,
    InvalidUpdateError,
    Overwrite,
    Send,
    StateGraph,
    ToolNode,
    add_messages,
    interrupt,
    register_type,
)
from lcel.llm import AIMessage, RemoveMessage
from tests.graph.support import ONE, Box, State, asks, in_a_row, says


class Desk(TypedDict):
    priority: str
    messages: Annotated[list, add_messages]
    log: Annotated[list, operator.add]
    orders: list[str]
    order: str


def triage(state):
    return {"priority": "low", "messages": [AIMessage("draft", id="d")], "log": ["triage"]}


def beside_a_question(saver, ask=lambda state: {"log": [interrupt("Go?")]}):
    graph = StateGraph(Desk).add_node(triage).add_node("wait", ask).add_node("other", dict)
    app = graph.add_edge(START, "triage").add_edge(START, "wait").compile(saver)
    app.invoke({}, ONE)
    return app


def summary(values):
    return values["priority"], [each.text for each in values["messages"]], values["log"]


@pytest.mark.parametrize("comes_with_the_answer", [False, True])
@pytest.mark.parametrize(
    ("update", "expected"),
    [
        ({"priority": "urgent"}, ("urgent", ["draft"], ["triage", "yes"])),
        ({"messages": [AIMessage("mended", id="d")]}, ("low", ["mended"], ["triage", "yes"])),
        ({"messages": [RemoveMessage("d")]}, ("low", [], ["triage", "yes"])),
        ({"log": Overwrite(["anew"])}, ("low", ["draft"], ["anew", "yes"])),
        ({"log": Overwrite(["triage", "b"])}, ("low", ["draft"], ["triage", "b", "yes"])),
        ({"log": ["edit"]}, ("low", ["draft"], ["edit", "triage", "yes"])),
    ],
)
def test_an_edit_is_not_undone_by_a_finished_task(saver, update, expected, comes_with_the_answer):
    app = beside_a_question(saver)
    if not comes_with_the_answer:
        app.update_state(ONE, update)
    answer = Command(resume="yes", update=update if comes_with_the_answer else None)
    assert summary(app.invoke(answer, ONE)) == expected
    assert summary(app.get_state(ONE).values) == expected


@pytest.mark.parametrize(
    ("key", "write"),
    [
        ("log", Overwrite(["summary"])),
        ("messages", [RemoveMessage("__remove_all__"), AIMessage("summary")]),
    ],
)
def test_what_an_edit_appends_outlasts_a_finished_task_that_replaces_the_list(saver, key, write):
    graph = StateGraph(Desk).add_node("sum_up", lambda state: {key: write})
    graph.add_node("wait", lambda state: interrupt("Go?") and None)
    app = graph.add_edge(START, "sum_up").add_edge(START, "wait").compile(saver)
    app.invoke({key: ["old"]}, ONE)
    app.update_state(ONE, {key: ["new"]})
    items = app.invoke(Command(resume=True), ONE)[key]
    assert [getattr(each, "content", each) for each in items] == ["summary", "new"]


@pytest.mark.parametrize("waiting", ["b", "bc"])
def test_an_edit_as_a_waiting_node_goes_on_top_of_a_finished_task(saver, waiting):
    graph = StateGraph(Desk).add_node(triage).add_edge(START, "triage")
    for name in waiting:
        graph.add_node(name, asks("Go?")).add_edge(START, name)
    app = graph.compile(saver)
    app.invoke({}, ONE)
    for name in waiting:
        app.update_state(ONE, {"priority": name}, as_node=name)
        assert summary(app.get_state(ONE).values) == (name, ["draft"], ["triage"])
    assert app.get_state(ONE).next == ()


@pytest.mark.parametrize("as_node", [None, "b"])
@pytest.mark.parametrize("then", ["input", "pruned input", "fork"])
def test_what_shows_after_an_edit_stays(saver, as_node, then):
    graph = StateGraph(State).add_node("a", says("a")).add_node("b", asks("Go?"))
    graph.add_node("c", asks("Go?"))
    app = graph.add_conditional_edges(START, lambda state: ["a", "b", "c"]).compile(saver)
    app.invoke({}, ONE)
    edited = app.update_state(ONE, {"log": ["edit"]}, as_node=as_node)
    shown = app.get_state(ONE).values["log"]
    if then == "fork":
        app.update_state(ONE, None, as_node=END)
        assert app.get_state(edited).values["log"] == app.invoke(None, edited)["log"] == shown
        return
    if then == "pruned input" and hasattr(saver, "prune"):
        saver.prune(["one"])
    assert app.invoke({"log": ["new"]}, ONE)["log"] == [*shown, "new", "a"]


def test_what_an_edit_appends_is_not_what_a_finished_task_takes_off_the_end(saver):
    def push_or_pop(old, new):
        return old[:-1] if new == "pop" else old + new

    class Dialog(TypedDict):
        stack: Annotated[list, push_or_pop]

    graph = StateGraph(Dialog).add_node("leave", lambda state: {"stack": "pop"})
    graph.add_node("wait", lambda state: interrupt("Go?") and None)
    app = graph.add_edge(START, "leave").add_edge(START, "wait").compile(saver)
    app.invoke({"stack": ["main", "helper"]}, ONE)
    app.update_state(ONE, {"stack": ["edit"]})
    assert app.invoke(Command(resume="yes"), ONE) == {"stack": ["main", "edit"]}


def test_what_an_edit_appends_comes_first_in_a_list_that_had_not_begun(saver):
    class Notes(TypedDict):
        log: Annotated[list | None, lambda old, new: (old or []) + new]

    graph = StateGraph(Notes).add_node("wait", lambda state: {"log": [interrupt("Go?")]})
    graph.add_node("write", lambda state: {"log": ["written"]})
    app = graph.add_edge(START, "wait").add_edge(START, "write").compile(saver)
    app.invoke({"log": None}, ONE)
    app.update_state(ONE, {"log": ["edit"]})
    assert app.invoke(Command(resume="yes"), ONE) == {"log": ["edit", "yes", "written"]}


def test_an_error_calls_an_edit_an_edit(saver):
    with pytest.raises(InvalidUpdateError, match=r"The edit writes 'prority'.* mean 'priority'"):
        beside_a_question(saver).update_state(ONE, {"prority": "high"})


def test_a_thread_whose_finished_tasks_clash_can_be_read_and_stopped(saver):
    graph = StateGraph(Desk).add_node("a", triage).add_node("b", triage).add_node("c", asks("Go?"))
    app = graph.add_edge(START, "a").add_edge(START, "b").add_edge(START, "c").compile(saver)
    with pytest.raises(InvalidUpdateError, match="written by both"):
        app.invoke({"priority": "none"}, ONE)
    assert app.get_state(ONE).values["priority"] == "none"
    app.update_state(ONE, None, as_node=END)
    assert app.get_state(ONE).next == ()


def test_an_edit_that_is_taken_back_leaves_the_finished_task_whole(saver):
    def polite(answer):
        if answer != "please":
            raise ValueError("Say please.")
        return answer

    kind = Annotated[str, AfterValidator(polite)]
    app = beside_a_question(saver, lambda state: {"log": [interrupt("Go?", kind)]})
    with pytest.raises(ValueError, match="Say please"):
        app.invoke(Command(resume="now", update={"priority": "urgent"}), ONE)
    output = app.invoke(Command(resume="please"), ONE)
    assert summary(output) == ("low", ["draft"], ["triage", "please"])


@pytest.mark.parametrize("as_node", [END, "other"])
def test_giving_up_a_superstep_keeps_what_has_finished(saver, as_node):
    app = beside_a_question(saver)
    app.update_state(ONE, {"messages": [AIMessage("mended", id="d")]}, as_node=as_node)
    assert summary(app.get_state(ONE).values) == ("low", ["mended"], ["triage"])
    assert app.get_state(ONE).next == ()


def refunding(send, schema=Desk):
    def refund(given):
        order = given["order"] if isinstance(given, dict) else given.order
        if order == "big":
            interrupt("Refund big?")
        paid.append(order)
        return {"log": [order]}

    def router(state):
        orders = state["orders"] if isinstance(state, dict) else state.orders
        return [Send("refund", send(state, order)) for order in orders]

    paid = []
    return StateGraph(schema).add_node(refund).add_conditional_edges(START, router), paid


def refunds(saver, send, schema=Desk):
    """It has paid "small", and asks about "big"."""
    graph, paid = refunding(send, schema)
    app = graph.compile(saver)
    app.invoke({"orders": ["small", "big"], "priority": "low"}, ONE)
    return app, paid


@register_type
@dataclass
class DeskRecord:
    priority: str
    orders: list
    order: str = ""
    log: Annotated[list, operator.add] = field(default_factory=list)


@pytest.mark.parametrize(
    ("schema", "send"),
    [
        (Desk, lambda state, order: {**state, "order": order}),
        (Desk, lambda state, order: {"order": order, "priority": state["priority"]}),
        (DeskRecord, lambda state, order: replace(state, order=order)),
    ],
)
@pytest.mark.parametrize("update", [{"priority": "urgent"}, {"orders": ["big", "small"]}])
def test_a_send_that_repeats_the_state_is_the_same_after_an_edit(saver, schema, send, update):
    app, paid = refunds(saver, send, schema)
    app.update_state(ONE, update)
    assert sorted(app.invoke(Command(resume=True), ONE)["log"]) == ["big", "small"]
    assert paid == ["small", "big"]


def test_a_finished_send_that_is_not_chosen_again_leaves_its_writes(saver):
    app, paid = refunds(saver, lambda state, order: {"order": order})
    app.update_state(ONE, {"orders": ["big"]})
    assert app.invoke(Command(resume=True), ONE)["log"] == paid == ["small", "big"]


def test_what_has_finished_still_shows_when_nothing_else_waits(saver):
    app, paid = refunds(saver, lambda state, order: {"order": order})
    app.update_state(ONE, {"orders": ["small"]})
    state = app.get_state(ONE)
    assert (state.values["log"], state.interrupts) == (["small"], ())
    app.update_state(ONE, {"log": Overwrite(["mine"])})
    assert (app.invoke(None, ONE)["log"], paid) == (["mine"], ["small"])


def test_a_later_edit_does_not_start_a_stopped_thread_again(saver):
    app, paid = refunds(saver, lambda state, order: {"order": order})
    app.update_state(ONE, None, as_node=END)
    app.update_state(ONE, {"priority": "cancelled"})
    assert app.get_state(ONE).next == ()
    assert app.invoke(None, ONE)["log"] == paid == ["small"]


def test_a_subgraph_whose_waiting_task_is_dropped_hands_over_what_has_finished(saver):
    inner, paid = refunding(lambda state, order: {"order": order})
    app = in_a_row(Desk, inner.compile(), checkpointer=saver)
    app.invoke({"orders": ["small", "big"]}, ONE)
    app.update_state(app.get_state(ONE).tasks[0].state, {"orders": ["small"]})
    assert app.invoke(None, ONE)["log"] == paid == ["small"]


def calling(**amounts):
    calls = [{"name": name, "args": {"amount": each}, "id": name} for name, each in amounts.items()]
    return {"messages": [AIMessage("", tool_calls=calls, id="calls")]}


def test_a_router_that_chooses_again_does_not_see_what_its_tasks_wrote(saver):
    def look(amount: int):
        """Look."""
        done.append(f"looked at {amount}")

    def pay(amount: int):
        """Pay."""
        interrupt(f"Pay {amount}?")
        done.append(f"paid {amount}")

    def each_call(state):
        calls = state["messages"][-1].tool_calls
        return [Send("tools", [{**call, "type": "tool_call"}]) for call in calls]

    done = []
    graph = StateGraph(Desk).add_node(ToolNode([look, pay])).add_conditional_edges(START, each_call)
    app = graph.compile(saver)
    app.invoke(calling(look=1, pay=5), ONE)
    app.update_state(ONE, calling(look=1, pay=6))
    app.update_state(ONE, calling(look=1, pay=7))
    assert app.invoke(None, ONE)["__interrupt__"][0].value == "Pay 7?"
    assert len(app.invoke(Command(resume=True), ONE)["messages"]) == 3
    assert done == ["looked at 1", "paid 7"]


@pytest.mark.parametrize("depth", [1, 2])
@pytest.mark.parametrize("as_node", ["step0", "step1", END])
def test_a_question_that_an_edit_of_a_subgraph_drops_takes_no_answer(saver, as_node, depth):
    app = in_a_row(State, says("first"), asks("Go?"))
    for _ in range(depth - 1):
        app = in_a_row(State, app)
    graph = StateGraph(State).add_node("inner", app).add_node("beside", asks("And this?"))
    app = graph.add_edge(START, "inner").add_edge(START, "beside").compile(saver)
    asked = {each.value: each.id for each in app.invoke({}, ONE)["__interrupt__"]}
    innermost = app.get_state(ONE, subgraphs=True)
    for _ in range(depth):
        innermost = innermost.tasks[-1].state

    edited = app.update_state(innermost.config, {"log": ["kept"]})
    assert len(app.get_state(ONE).interrupts) == 2
    app.update_state(edited, {"log": ["edit"]}, as_node=as_node)
    assert [each.value for each in app.get_state(ONE).interrupts] == ["And this?"]
    with pytest.raises(ValueError, match="No question has the id"):
        app.invoke(Command(resume={asked["Go?"]: "yes"}), ONE)
    output = app.invoke(Command(resume="that"), ONE)
    assert ("__interrupt__" in output) == (as_node == "step0")
    assert "that" in output["log"]


def test_an_edit_that_might_repeat_a_finished_send_is_refused(saver):
    app, paid = refunds(saver, lambda state, order: {"order": order, "key": uuid4().hex})
    with pytest.raises(InvalidUpdateError, match=r"Command\(resume=\.\.\., update=\.\.\.\)"):
        app.update_state(ONE, {"priority": "urgent"})
    output = app.invoke(Command(resume=True, update={"priority": "urgent"}), ONE)
    assert (output["priority"], paid) == ("urgent", ["small", "big"])


def test_a_node_that_its_answer_has_broken_can_ask_anew(saver):
    app = in_a_row(Box, lambda state: {"held": int(interrupt("How many?"))}, checkpointer=saver)
    app.invoke({}, ONE)
    with pytest.raises(ValueError, match="invalid literal"):
        app.invoke(Command(resume="a few"), ONE)
    with pytest.raises(ValueError, match="To be asked anew"):
        app.invoke(Command(resume="3"), ONE)
    app.update_state(ONE, None, as_node=END)
    app.invoke(Command(goto="step0"), ONE)
    assert app.invoke(Command(resume="3"), ONE) == {"held": 3}
