"""A number that a node hands back in an instance of a state class is not added again."""

import operator
from dataclasses import dataclass, make_dataclass, replace
from datetime import timedelta
from decimal import Decimal
from typing import Annotated, NamedTuple

import pytest
from pydantic import BaseModel, create_model

from lcel.graph import START, InMemorySaver, StateGraph
from tests.graph.support import in_a_row

Total = Annotated[int, operator.add]


@dataclass
class Record:
    total: Total
    seen: object = None


class Model(BaseModel):
    total: Total
    seen: object = None


class Row(NamedTuple):
    total: Total
    seen: object = None


def after(kind, node, total):
    graph = StateGraph(kind).add_node("node", node).add_edge(START, "node")
    return graph.compile(InMemorySaver()).invoke({"total": total}, {"thread_id": "1"})


@pytest.mark.parametrize("total", [1, 9000])
@pytest.mark.parametrize(
    ("kind", "node"),
    [
        *((kind, lambda state: state) for kind in (Record, Model, Row)),
        (Record, lambda state: replace(state, seen=1)),
        (Model, lambda state: state.model_copy(update={"seen": 1})),
        (Row, lambda state: state._replace(seen=1)),
    ],
)
def test_it_is_no_write(kind, node, total):
    assert after(kind, node, total)["total"] == total


@pytest.mark.parametrize("kind", [Record, Model])
def test_an_equal_number_that_is_assigned_is_one(kind):
    def count(state):
        state.total = 1
        return state

    assert after(kind, count, 1)["total"] == 2


@pytest.mark.parametrize("kind", [Record, Model, Row])
def test_under_another_key_it_is_a_plain_number(kind):
    seen = after(kind, lambda state: {"seen": state.total}, 1)["seen"]
    assert (type(seen), seen) == (int, 1)


@dataclass(frozen=True)
class Money:
    cents: int

    def __add__(self, other):
        return Money(self.cents + other.cents)


def state_classes(kind):
    cost = Annotated[kind, operator.add]
    record = make_dataclass("Record", [("cost", cost), ("note", str)])
    row = NamedTuple("Row", [("cost", cost), ("note", str)])  # noqa: UP014
    return record, row, create_model("Model", cost=cost, note=str)


@pytest.mark.parametrize("cost", [Decimal("0.5"), timedelta(1), Money(3), b"ab"], ids=repr)
def test_a_total_of_any_class_is_no_write_either(cost):
    for kind in state_classes(type(cost)):
        app = in_a_row(kind, lambda state: state)
        assert app.invoke({"cost": cost, "note": ""})["cost"] == cost


def test_a_constant_that_is_written_twice_counts_twice():
    fee = Money(3)
    for kind in state_classes(Money):
        app = in_a_row(kind, lambda state: {"cost": fee}, lambda state: {"cost": fee})
        assert app.invoke({"cost": fee, "note": ""})["cost"] == Money(9)
