"""After an edit, a subgraph call never gets the result of a call that was about something else."""

import asyncio
import itertools
import operator
from typing import Annotated, TypedDict

import pytest
from pydantic import BaseModel

from lcel.graph import (
    START,
    Command,
    RemainingSteps,
    Send,
    StateGraph,
    add_messages,
    interrupt,
    register_type,
)
from lcel.llm import SystemMessage
from tests.graph.support import ONE, in_a_row
from tests.support import run


class Desk(TypedDict):
    orders: list[str]
    results: list[str]
    status: str
    messages: Annotated[list, add_messages]


class Refund(TypedDict):
    order: str
    at: int
    messages: list
    result: str


class Refunds:
    """A subgraph that asks about each order but "small"."""

    def __init__(self):
        self.begun, self.clock = [], itertools.count()
        self.graph = in_a_row(Refund, lambda state: self.begun.append(state["order"]), self.ask)

    def ask(self, state):
        order = state["order"]
        return {"result": f"{order}: {'ok' if order == 'small' else interrupt(order)}"}

    def input(self, order):
        return {"order": order, "at": next(self.clock)}


async def in_a_loop(graph, inputs):
    return [await graph.ainvoke(each) for each in inputs]


async def in_a_batch(graph, inputs):
    return await graph.abatch(inputs)


async def gathered(graph, inputs):
    return await asyncio.gather(*map(graph.ainvoke, inputs), return_exceptions=True)


async def gathered_one_at_a_time(graph, inputs):
    turn = asyncio.Lock()

    async def call(input):
        async with turn:
            return await graph.ainvoke(input)

    return await asyncio.gather(*map(call, inputs), return_exceptions=True)


def desk(refunds, arrange, saver, input=lambda order: {"order": order}):
    async def node(state):
        outputs = await arrange(refunds.graph, [*map(input, state["orders"])])
        return {"results": [each["result"] for each in outputs if isinstance(each, dict)]}

    return in_a_row(Desk, node, checkpointer=saver)


def answered(app, update=None):
    """Answer every question, each time with `update`."""
    for _ in range(5):
        answers = {each.id: f"yes to {each.value}" for each in app.get_state(ONE).interrupts}
        output = run(app.ainvoke(Command(resume=answers, update=update), ONE))
        if "__interrupt__" not in output:
            return output
    raise AssertionError("It asks again and again.")


def results(orders):
    return [f"{each}: {'ok' if each == 'small' else f'yes to {each}'}" for each in orders]


EDITS = [["c", "a"], ["small", "c"], ["c", "small", "a"], ["a", "c"], ["a"], ["small", "a", "c"]]


@pytest.mark.parametrize("orders", EDITS, ids=",".join)
@pytest.mark.parametrize("arrange", [in_a_loop, in_a_batch, gathered, gathered_one_at_a_time])
@pytest.mark.parametrize("comes_with_the_answer", [False, True])
def test_each_item_of_an_edited_list_gets_its_own_result(
    saver, arrange, orders, comes_with_the_answer
):
    refunds = Refunds()
    app = desk(refunds, arrange, saver)
    run(app.ainvoke({"orders": ["small", "a"]}, ONE))
    if not comes_with_the_answer:
        app.update_state(ONE, {"orders": orders})
    assert answered(app, {"orders": orders})["results"] == results(orders)
    if arrange is not in_a_batch:  # There an item that has moved is at another place.
        assert sorted(refunds.begun) == sorted({"small", "a", *orders})


@pytest.mark.parametrize("arrange", [in_a_loop, in_a_batch, gathered])
def test_a_call_that_began_after_the_edit_may_have_the_time_in_it(saver, arrange):
    refunds = Refunds()
    app = desk(refunds, arrange, saver, refunds.input)
    run(app.ainvoke({"orders": ["a"]}, ONE))
    assert answered(app, {"orders": ["b", "c"]})["results"] == results("bc")
    assert sorted(refunds.begun) == ["a", "b", "c"]


def test_pruning_does_not_forget_the_edit(built_in):
    app = desk(Refunds(), in_a_loop, built_in)
    run(app.ainvoke({"orders": ["a"]}, ONE))
    app.update_state(ONE, {"orders": ["b"]})
    built_in.prune(["one"])
    assert answered(app)["results"] == results("b")


@pytest.mark.parametrize("arrange", [in_a_loop, in_a_batch, gathered])
def test_an_edit_that_only_adds_leaves_the_calls_alone(saver, arrange):
    refunds = Refunds()
    app = desk(refunds, arrange, saver, refunds.input)
    run(app.ainvoke({"orders": ["a", "b"], "status": None}, ONE))
    assert answered(app, {"messages": ["Yes"], "status": "seen"})["results"] == results("ab")
    assert sorted(refunds.begun) == ["a", "b"]


def test_a_call_whose_chat_has_grown_goes_on_whatever_else_is_edited(saver):
    def node(state):
        messages = [SystemMessage("Be brief."), *state["messages"]]
        return {"results": [refunds.graph.invoke({"order": "a", "messages": messages})["result"]]}

    refunds, app = Refunds(), in_a_row(Desk, node, checkpointer=saver)
    app.invoke({"messages": ["Hi"], "status": "open"}, ONE)
    assert answered(app, {"messages": ["Yes"], "status": "seen"})["results"] == results("a")
    assert refunds.begun == ["a"]


def test_an_edit_means_nothing_to_the_node_of_a_send(saver):
    def node(order):
        return {"results": [refunds.graph.invoke(refunds.input(order))["result"]]}

    refunds, graph = Refunds(), StateGraph(Desk).add_node("pay", node)
    app = graph.add_conditional_edges(START, lambda state: Send("pay", "a")).compile(saver)
    app.invoke({"status": "open"}, ONE)
    assert answered(app, {"status": "seen"})["results"] == results("a")
    assert refunds.begun == ["a"]


@register_type
class Address(BaseModel):
    town: str


class AsAModel(BaseModel):
    to: Address
    spent: Annotated[int, operator.add] = 0


class AsADict(TypedDict):
    to: dict
    spent: Annotated[int, operator.add]
    remaining_steps: RemainingSteps


@pytest.mark.parametrize("schema", [AsAModel, AsADict])
@pytest.mark.parametrize("wrap", [lambda graph: graph, lambda graph: lambda s: graph.invoke(s)])
def test_a_subgraph_goes_on_after_an_edit_of_what_it_shares(saver, schema, wrap):
    begun = []
    inner = in_a_row(schema, begun.append, lambda state: {"spent": len(interrupt("Go?"))})
    app = in_a_row(schema, lambda state: None, wrap(inner), checkpointer=saver)
    app.invoke({"to": {"town": "Bath"}, "spent": 1000}, ONE)
    output = answered(app, {"to": {"town": "York"}, "spent": 1000})
    assert dict(output["to"]) == {"town": "York"}
    assert output["spent"] == 2000 + len("yes to Go?")
    assert len(begun) == 1
