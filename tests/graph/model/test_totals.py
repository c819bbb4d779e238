"""A number that a node hands back in an instance of a state class is not added again."""

import operator
from dataclasses import dataclass, replace
from typing import Annotated, NamedTuple

import pytest
from pydantic import BaseModel

from lcel.graph import START, InMemorySaver, StateGraph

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
