"""A write counts once, and what a run shows is what it stored."""

import operator
from collections import Counter
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Annotated, Any, TypedDict

import pytest
from pydantic import BaseModel, ValidationError, model_validator

from lcel import RunnablePassthrough
from lcel.graph import (
    END,
    START,
    Command,
    InMemorySaver,
    MessagesState,
    Overwrite,
    Send,
    StorageError,
    interrupt,
    register_type,
)
from lcel.llm import AIMessage, HumanMessage, RemoveMessage
from tests.graph.support import ONE, Box, State, asks, in_a_row, line, says
from tests.support import call, modes, retrying


class Totals(TypedDict):
    log: Annotated[list, operator.add]
    total: Annotated[int, lambda old, new: old + new]
    gift: bool


@dataclass
class Record:
    log: Annotated[list, operator.add] = field(default_factory=list)


class Model(BaseModel):
    log: Annotated[list, operator.add] = []


def adds(state):
    return {"log": ["inner"], "total": 1}


WRAPPERS = {
    "node": lambda inner: inner,
    "called": lambda inner: lambda state: inner.invoke(state),
    "spread": lambda inner: lambda state: {**inner.invoke(state)},
    "command": lambda inner: lambda state: Command(update=inner.invoke(state)),
    "retried": retrying,
    "nested": lambda inner: in_a_row(Totals, inner, checkpointer=inner.checkpointer or None),
}


@pytest.mark.parametrize("memory", [None, True, False])
@pytest.mark.parametrize("wrap", WRAPPERS.values(), ids=WRAPPERS)
def test_a_subgraph_hands_over_only_what_it_wrote(saver, wrap, memory):
    def asking(state):
        return {"log": [interrupt("?")], "total": 1, "gift": state["gift"]}

    inner = in_a_row(Totals, adds, asking, checkpointer=memory)
    app = in_a_row(Totals, wrap(inner), checkpointer=saver)
    for turn in (1, 2):
        app.invoke({"log": ["in"], "total": 10, "gift": False}, ONE)
        app.update_state(ONE, {"gift": True, "log": ["edit"]})
        output = app.invoke(Command(resume="yes"), ONE)
        log = ["in", "edit", "inner", "yes"] * turn
        assert output == {"log": log, "total": 12 * turn, "gift": True}


def test_a_remembering_subgraph_does_not_count_its_parents_list_again(saver):
    inner = in_a_row(State, lambda s: {"log": [len(s["log"])]}, checkpointer=True)
    app = in_a_row(State, inner, checkpointer=saver)
    app.invoke({"log": ["a"]}, ONE)
    assert app.invoke({"log": ["b"]}, ONE) == {"log": ["a", 1, "b", 3]}


def test_a_subgraphs_parallel_writes_and_edits_survive_a_pause(saver):
    inner = line(a=says("a"), c=asks("?")).add_node("b", says("b")).add_edge(START, "b")
    app = line(team=inner.compile()).compile(saver)
    app.invoke({"log": ["in"]}, ONE)
    app.update_state(app.get_state(ONE).tasks[0].state, {"log": ["edit"]})
    assert app.invoke(Command(resume="c"), ONE) == {"log": ["in", "a", "b", "edit", "c"]}


def test_subgraphs_side_by_side_and_sent_add_up():
    inner = line(x=says("x")).compile()
    graph = line(a=inner).add_node("b", inner).add_edge(START, "b")
    graph.add_conditional_edges(START, lambda s: [Send("b", s), Send("b", {"log": ["own"]})])
    assert graph.compile().invoke({"log": ["in"]}) == {"log": ["in", "x", "x", "x", "own", "x"]}


def test_a_subgraph_without_the_reducer_and_one_that_overwrites():
    class Plain(TypedDict):
        log: list

    plain = in_a_row(Plain, lambda s: {"log": [*s["log"], "x"]})
    assert in_a_row(State, plain).invoke({"log": ["in"]}) == {"log": ["in", "x"]}
    wipes = in_a_row(State, lambda s: {"log": Overwrite(["new"])}, says("x"))
    assert in_a_row(State, wipes).invoke({"log": ["in"]}) == {"log": ["new", "x"]}


def test_a_message_that_is_removed_on_either_side_stays_removed(saver):
    def trim(state):
        return {"messages": [RemoveMessage("1"), AIMessage(interrupt("?"))]}

    app = in_a_row(MessagesState, in_a_row(MessagesState, trim), checkpointer=saver)
    app.invoke({"messages": [HumanMessage(n, id=n) for n in "123"]}, ONE)
    app.update_state(ONE, {"messages": [RemoveMessage("2")]})
    assert [each.text for each in app.invoke(Command(resume="4"), ONE)["messages"]] == ["3", "4"]


@pytest.mark.parametrize("schema", [State, Record, Model])
@pytest.mark.parametrize("more", [[], ["more"]])
def test_a_list_that_is_handed_back_is_not_counted_again(saver, schema, more):
    def node(state):
        (state["log"] if schema is State else state.log).extend(more)
        return state

    app = in_a_row(schema, node, lambda s: interrupt("?"), checkpointer=saver)
    assert app.invoke({"log": ["in"]}, ONE)["log"] == ["in", *more]
    assert app.get_state(ONE).values == {"log": ["in", *more]}


def test_a_message_that_is_appended_in_place_and_handed_back_is_there_once():
    def node(state):
        state["messages"].append(AIMessage("b"))
        return state

    messages = in_a_row(MessagesState, node).invoke({"messages": ["a"]})["messages"]
    assert [(each.text, bool(each.id)) for each in messages] == [("a", True), ("b", True)]


def appends(state):
    state["held"]["items"].append("new")


@modes("invoke", "ainvoke", "stream", "astream")
@pytest.mark.parametrize("node", [appends, in_a_row(Box, appends)], ids=["node", "subgraph"])
@pytest.mark.parametrize("stop", [[], ["step0"]])
def test_a_change_in_place_is_stored(saver, mode, node, stop):
    app = in_a_row(Box, node, lambda s: None, checkpointer=saver, interrupt_after=stop)
    call(app, mode, {"held": {"items": ["old"]}}, ONE)
    assert app.get_state(ONE)[:2] == ({"held": {"items": ["old", "new"]}}, ("step1",) * len(stop))


def test_a_change_in_place_that_a_paused_node_would_repeat_is_refused(saver):
    app = in_a_row(Box, lambda s: appends(s) or interrupt("?"), checkpointer=saver)
    with pytest.raises(StorageError, match="'held' was changed in place"):
        app.invoke({"held": {"items": []}}, ONE)


def test_in_memory_an_object_of_any_class_is_compared_by_its_content():
    class Cart:
        items = ()

    def fill(state):
        state["held"].items = ["tea"]

    app = in_a_row(Box, lambda s: interrupt("?") and None, fill, checkpointer=InMemorySaver())
    app.invoke({"held": Cart()}, ONE)
    app.invoke(Command(resume="yes"), ONE)
    assert app.get_state(ONE).values["held"].items == ["tea"]


class Basket:
    def __init__(self):
        self.items = []


register_type(Basket, dump=lambda basket: basket.items, load=lambda items: basket_of(*items))


def basket_of(*items):
    basket = Basket()
    basket.items += items
    return basket


def test_a_change_inside_an_object_of_a_plain_class_outlasts_a_later_error(saver):
    outage = [ConnectionError()]

    def flaky(state):
        if outage:
            raise outage.pop()

    app = in_a_row(Box, lambda s: s["held"].items.append("tea"), flaky, checkpointer=saver)
    with pytest.raises(ConnectionError):
        app.invoke({"held": basket_of("milk")}, ONE)
    assert app.invoke(None, ONE)["held"].items == ["milk", "tea"]


def test_a_reducer_that_works_in_place_counts_a_write_once():
    def tally(old, new):
        old.setdefault("votes", Counter()).update(new)
        return old

    class Votes(TypedDict):
        poll: Annotated[dict, tally]

    graph = line(Votes, vote=lambda s: {"poll": ["tea"]}).add_conditional_edges(
        "vote", lambda s: END
    )
    assert graph.compile().invoke({"poll": ["jam"]}) == {"poll": {"votes": {"jam": 1, "tea": 1}}}


class Span(BaseModel):
    first: int = 0
    last: int = 0

    @model_validator(mode="after")
    def in_order(self):
        if self.first > self.last:
            raise ValueError("out of order")
        return self


@pytest.mark.parametrize("update", [{"last": "soon"}, {"first": 9}])
def test_a_write_that_the_model_refuses_is_not_saved(saver, update):
    app = in_a_row(Span, lambda span: update, checkpointer=saver)
    with pytest.raises(ValidationError) as caught:
        app.invoke({"first": 1, "last": 2}, ONE)
    assert "step0" in caught.value.__notes__[0]
    for write in (
        lambda: app.update_state(ONE, update),
        lambda: app.invoke(Command(update=update), ONE),
    ):
        with pytest.raises(ValidationError):
            write()
    assert app.get_state(ONE)[:2] == ({"first": 1, "last": 2}, ("step0",))


def test_a_rule_on_two_fields_waits_for_both_of_their_writers():
    graph = line(Span, a=lambda span: {"first": 8}).add_node("b", lambda span: {"last": 9})
    assert graph.add_edge(START, "b").compile().invoke({}) == {"first": 8, "last": 9}


@pytest.mark.parametrize("is_saved", [False, True])
@pytest.mark.parametrize("hands_back", [False, True])
def test_a_subgraph_hands_over_what_it_appended_in_place(saver, is_saved, hands_back):
    def node(state):
        state["log"].append("in place")
        return state if hands_back else None

    inner = in_a_row(State, node, says("x"))
    app = in_a_row(State, inner, checkpointer=saver if is_saved else None)
    assert app.invoke({"log": ["in"]}, ONE) == {"log": ["in", "in place", "x"]}


def test_an_item_that_is_appended_in_place_outlasts_a_later_error_and_a_question(saver):
    outage = [ConnectionError()]

    def flaky(state):
        if outage:
            raise outage.pop()

    app = in_a_row(State, lambda s: s["log"].append("a"), flaky, asks("?"), checkpointer=saver)
    with pytest.raises(ConnectionError):
        app.invoke({"log": ["in"]}, ONE)
    assert app.invoke(None, ONE)["log"] == ["in", "a"]


def test_a_subgraph_that_is_given_more_than_the_parents_list_adds_only_the_rest():
    inner = line(x=says("x")).compile()
    app = in_a_row(State, lambda state: inner.invoke({"log": [*state["log"], "task"]}))
    assert app.invoke({"log": ["in"]}) == {"log": ["in", "task", "x"]}


def replaces_an_item(state):
    state["held"][0] = "new"


def replaces_a_part(state):
    state["held"][1]["paid"] = True


@pytest.mark.parametrize("is_nested", [False, True])
@pytest.mark.parametrize(
    ("node", "after"),
    [(replaces_an_item, ["new", {"paid": False}]), (replaces_a_part, ["old", {"paid": True}])],
)
def test_a_change_in_place_that_keeps_the_length_outlasts_an_error(saver, node, after, is_nested):
    outage = [ConnectionError()]

    def flaky(state):
        if outage:
            raise outage.pop()

    steps = [in_a_row(Box, node, flaky)] if is_nested else [node, flaky]
    app = in_a_row(Box, *steps, checkpointer=saver)
    with pytest.raises(ConnectionError):
        app.invoke({"held": ["old", {"paid": False}]}, ONE)
    assert app.invoke(None, ONE) == {"held": after}


class Sums(TypedDict, total=False):
    total: Annotated[Any, operator.add]
    other: object


HANDING_BACK = {
    "spread": lambda state: {**state, "other": 1},
    "itself": lambda state: state,
    "dict": lambda state: dict(state, other=1),
    "copy": lambda state: state.copy(),
    "union": lambda state: state | {"other": 1},
    "command": lambda state: Command(update={**state}),
    "assign": RunnablePassthrough.assign(other=lambda state: 1),
    "subgraph": lambda state: in_a_row(Sums, lambda inner: {**inner}).invoke({**state}),
}
WRITING = {
    "alone": lambda state, value: {"total": value},
    "spread": lambda state, value: {**state, "total": value},
    "merged": lambda state, value: {**state, **{"total": value}},  # noqa: PIE800
    "itself": lambda state, value: state.update(total=value) or state,
    "beside a copy": lambda state, value: {"other": {**state}, "total": value},
}


def summed(node, value):
    class Typed(Sums):
        total: Annotated[type(value), operator.add]

    return in_a_row(Typed, node, checkpointer=InMemorySaver()).invoke({"total": value}, ONE)[
        "total"
    ]


@pytest.mark.parametrize("value", [1, 10**6, 2.5, "a", "text", ("a",), Decimal(2)], ids=repr)
class TestANumberOrAText:
    @pytest.mark.parametrize("node", HANDING_BACK.values(), ids=HANDING_BACK)
    def test_that_is_handed_back_is_not_counted_again(self, node, value):
        total = summed(node, value)
        assert (total, type(total)) == (value, type(value))

    @pytest.mark.parametrize("write", WRITING.values(), ids=WRITING)
    def test_that_is_written_counts_though_it_equals_the_total(self, write, value):
        assert summed(lambda state: write(state, value), value) == value + value


def test_a_copy_of_the_state_can_be_stored_and_sent(saver):
    def fan(state):
        return Command(goto=Send("b", {**state}), update={"other": [{**state}]})

    graph = line(Sums, a=fan).add_node(
        "b", lambda given: {"total": given["total"] + interrupt("?")}
    )
    app = graph.compile(saver)
    app.invoke({"total": 1}, ONE)
    assert app.invoke(Command(resume=1), ONE) == {"total": 3, "other": [{"total": 1}]}
