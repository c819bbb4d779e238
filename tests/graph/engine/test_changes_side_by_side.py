"""A task never counts as done while its change in place is unsaved."""

from contextlib import suppress
from dataclasses import dataclass

import pytest

from lcel.graph import START, Send, StateGraph, StorageError, register_type
from tests.graph.support import ONE, Box, State, ThreeMethods, in_a_row, says
from tests.support import call, modes

ONE_BY_ONE = {**ONE, "max_concurrency": 1}


def side_by_side(schema, first, second):
    graph = StateGraph(schema).add_node("a", first).add_node("b", second)
    return graph.add_edge(START, "a").add_edge(START, "b")


def failing_once(before=lambda state: None):
    outage = [ConnectionError()]

    def node(state):
        before(state)
        if outage:
            raise outage.pop()

    return node


def appends(state):
    state["log"].append("changed")


@modes("invoke", "ainvoke", "stream", "astream")
@pytest.mark.parametrize("is_nested", [False, True])
def test_a_change_beside_an_error_is_refused_and_made_again(saver, mode, is_nested):
    graph = side_by_side(State, appends, failing_once())
    app = (
        in_a_row(State, graph.compile(), checkpointer=saver) if is_nested else graph.compile(saver)
    )
    with pytest.raises(StorageError, match=r"'log' was changed in place.*\['a'\] will run again"):
        call(app, mode, {"log": ["in"]}, ONE_BY_ONE)
    assert app.invoke(None, ONE) == app.get_state(ONE).values == {"log": ["in", "changed"]}


def test_the_refusal_keeps_the_error_of_the_node(saver):
    app = side_by_side(State, appends, failing_once()).compile(saver)
    with pytest.raises(StorageError) as caught:
        app.invoke({}, ONE_BY_ONE)
    assert isinstance(caught.value.__context__, ConnectionError)
    assert [task.error for task in app.get_state(ONE).tasks] == [None, "ConnectionError()"]


def test_a_change_by_the_node_that_fails_is_made_once(saver):
    app = side_by_side(State, says("a"), failing_once(appends)).compile(saver)
    with pytest.raises(ConnectionError):
        app.invoke({}, ONE_BY_ONE)
    assert app.get_state(ONE).next == ("b",)
    assert app.invoke(None, ONE) == {"log": ["changed", "a"]}


def test_a_change_that_a_result_has_too_is_saved_with_it(saver):
    def pays(state):
        state["held"]["paid"] = True
        return {"held": {**state["held"]}}

    app = side_by_side(Box, pays, failing_once()).compile(saver)
    with pytest.raises(ConnectionError):
        app.invoke({"held": {}}, ONE_BY_ONE)
    assert app.get_state(ONE)[:2] == ({"held": {"paid": True}}, ("b",))


def test_a_change_through_a_send_beside_an_error_is_refused(saver):
    graph = StateGraph(Box).add_node("a", lambda order: order.update(paid=True))
    graph.add_node("b", failing_once())
    graph.add_conditional_edges(START, lambda state: [Send(n, state["held"]) for n in "ab"])
    with pytest.raises(StorageError, match="'held' was changed in place"):
        graph.compile(saver).invoke({"held": {}}, ONE_BY_ONE)


class Killed(BaseException):
    pass


class Dying(ThreeMethods):
    def __init__(self, writes):
        super().__init__()
        self.writes = writes

    def append(self, *row):
        if len(self.rows) >= self.writes:
            raise Killed
        return super().append(*row)


@pytest.mark.parametrize("is_nested", [False, True])
@pytest.mark.parametrize("writes", range(1, 10))
def test_a_change_outlasts_a_crash_at_any_write(writes, is_nested):
    graph, saver = side_by_side(State, appends, says("b")), Dying(writes)
    app = (
        in_a_row(State, graph.compile(), checkpointer=saver) if is_nested else graph.compile(saver)
    )
    with suppress(Killed):
        app.invoke({"log": ["in"]}, ONE_BY_ONE)
    saver.writes = 99
    assert app.invoke(None, ONE) == {"log": ["in", "changed", "b"]}


@register_type
@dataclass
class Invoice:
    paid: list


class Account:
    def __init__(self, paid):
        self.paid = paid


register_type(Account, "changes.Account", dump=lambda each: each.paid, load=Account)

# Each has what the state holds, what is sent of that, and the way from there to a list.
SENT = {
    "the value": (list, lambda held: held, lambda arg: arg),
    "an item": (lambda: [[], []], lambda held: held[1], lambda arg: arg),
    "in a dict": (lambda: {2: []}, lambda held: {"of": held[2]}, lambda arg: arg["of"]),
    "in a tuple": (lambda: ([],), lambda held: ("n", held[0]), lambda arg: arg[1]),
    "a field": (lambda: Invoice([]), lambda held: Invoice(held.paid), lambda arg: arg.paid),
    "a plain object": (lambda: Account([]), lambda held: held, lambda arg: arg.paid),
}


def sending(how, beside):
    """A graph that pays through a `Send`, and a function that reads what a state has paid."""
    make, send, reach = SENT[how]
    graph = StateGraph(Box).add_node("make", lambda state: {"held": make()})
    graph.add_node("pay", lambda arg: reach(arg).append("paid"))
    graph.add_node("idle", lambda state: None).add_edge(START, "make")
    others = [Send("idle", 0)] if beside == "the payment" else []
    graph.add_conditional_edges("make", lambda state: [Send("pay", send(state["held"])), *others])
    if beside == "the sender":
        graph.add_edge(START, "idle")
    return graph, lambda state: reach(send(state["held"]))


@pytest.mark.parametrize("beside", [None, "the payment", "the sender"])
@pytest.mark.parametrize("how", SENT)
@pytest.mark.parametrize("writes", range(1, 8))
def test_a_change_through_a_send_outlasts_a_crash_at_any_write(writes, how, beside):
    graph, paid = sending(how, beside)
    app = graph.compile(saver := Dying(writes))
    with suppress(Killed):
        app.invoke({}, ONE_BY_ONE)
    saver.writes = 99
    assert paid(app.invoke(None, ONE)) == paid(app.get_state(ONE).values) == ["paid"]


@pytest.mark.parametrize("how", SENT)
def test_a_change_through_a_send_counts_after_a_breakpoint_and_pruning(built_in, how):
    graph, paid = sending(how, beside="the payment")
    app = graph.compile(built_in, interrupt_before=["pay"])
    app.invoke({}, ONE)
    built_in.prune(["one"])
    assert paid(app.invoke(None, ONE)) == paid(app.get_state(ONE).values) == ["paid"]


@pytest.mark.parametrize("how", SENT)
def test_a_send_that_changes_nothing_of_the_state_is_saved_at_once(how):
    (make, send, _), runs = SENT[how], []

    def read(arg):
        arg["seen"] = True  # This dict is the Send's own.
        runs.append("read")

    def die(arg):
        if runs == ["read"]:
            runs.append("died")
            raise Killed

    graph = StateGraph(Box).add_node(read).add_node(die)
    graph.add_conditional_edges(
        START, lambda state: [Send("read", {"of": send(state["held"])}), Send("die", 0)]
    )
    app = graph.compile(ThreeMethods())
    with pytest.raises(Killed):
        app.invoke({"held": make()}, ONE_BY_ONE)
    app.invoke(None, ONE)
    assert runs == ["read", "died"]
