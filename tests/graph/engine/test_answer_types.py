"""An answer fits the type that its question names, or the question stays open."""

import enum
from dataclasses import dataclass
from datetime import date
from typing import Annotated, Literal, NotRequired, TypedDict

import pytest
from pydantic import BaseModel, Field, field_validator

from lcel.graph import START, Command, InMemorySaver, SqliteSaver, StateGraph, interrupt
from tests.graph.support import ONE, Box, State, ThreeMethods, in_a_row, says
from tests.support import call


class Approval(TypedDict):
    approved: bool
    note: NotRequired[str]


@dataclass
class Edit:
    lines: list[int]
    approved: bool = True


class Size(enum.Enum):
    SMALL = "small"


class Refund(BaseModel):
    amount: int

    @field_validator("amount")
    @classmethod
    def is_even(cls, amount):
        assert amount % 2 == 0, "it is odd"
        return amount


class Tree(TypedDict):
    below: list["Tree"]


def asking(kind, saver, seen=None):
    def ask(state):
        answer = interrupt("Pay?", response_schema=kind)
        if seen is not None:
            seen.append(answer)

    return in_a_row(Box, ask, checkpointer=saver)


@pytest.mark.parametrize(
    ("kind", "wrong", "complaint", "right", "returned"),
    [
        (bool, {"approved": False}, "type boolean", False, False),
        (bool, "no", "type boolean", True, True),
        (bool, 1, "type boolean", True, True),
        (int, True, "type integer", 0, 0),
        (float, "1", "type number", 1, 1.0),
        (Literal["yes", "no"], "Yes", r"one of \['yes', 'no'\]", "no", "no"),
        (bool | str, 3, "boolean; or else .* string", "later", "later"),
        (Annotated[int, Field(gt=0)], 0, "exclusiveMinimum of 0", 1, 1),
        (tuple[int, str], [1, 2], r"resume\[1\] is 2", [1, "a"], (1, "a")),
        (tuple[int, str], [1], "minItems of 2", (1, "a"), (1, "a")),
        (dict[str, bool], {"a": "no"}, r"resume\['a'\]", {"a": True}, {"a": True}),
        (Size, "large", "one of", "small", Size.SMALL),
        (Size, 1, "type string", Size.SMALL, Size.SMALL),
        (Approval, True, "type object", {"approved": False}, {"approved": False}),
        (Approval, {}, "the key 'approved'", {"approved": True}, {"approved": True}),
        (Edit, {"lines": [], "aproved": False}, "no other keys", {"lines": [1]}, Edit([1])),
        (Edit, {"lines": ["1"]}, r"\['lines'\]\[0\]", Edit([2]), Edit([2])),
        (Refund, {"amount": "2"}, "type integer", {"amount": 2, "by": "ann"}, Refund(amount=2)),
        (Tree, {"below": [{"below": 1}]}, "type array", {"below": []}, {"below": []}),
        ({"type": ["string", "null"]}, 1, "string or null", "a", "a"),
    ],
)
def test_a_wrong_answer_runs_nothing_and_a_right_one_has_the_type(
    kind, wrong, complaint, right, returned
):
    app = asking(kind, InMemorySaver(), seen := [])
    app.invoke({}, ONE)
    with pytest.raises(ValueError, match=f"'Pay\\?', which is still waiting.*{complaint}"):
        app.invoke(Command(resume=wrong), ONE)
    app.invoke(Command(resume=right), ONE)
    assert [(type(each), each) for each in seen] == [(type(returned), returned)]


def test_nothing_of_a_refused_command_is_saved():
    graph = StateGraph(Box).add_edge(START, "a").add_edge(START, "b")
    graph.add_node("a", lambda _: interrupt("a", bool)).add_node(
        "b", lambda _: interrupt("b", bool)
    )
    app = graph.compile(saver := ThreeMethods())
    a, b = app.invoke({}, ONE)["__interrupt__"]
    before = dict(saver.rows)
    with pytest.raises(ValueError, match="question 'b'"):
        app.invoke(Command(update={"held": 1}, resume={a.id: True, b.id: "no"}), ONE)
    assert saver.rows == before


def test_the_form_is_stored_with_the_question(tmp_path):
    with SqliteSaver.from_conn_string(tmp_path / "threads.db") as saver:
        asking(bool, saver).invoke({}, ONE)
    with SqliteSaver.from_conn_string(tmp_path / "threads.db") as saver:
        app = in_a_row(Box, lambda _: pytest.fail("The node ran."), checkpointer=saver)
        assert app.get_state(ONE).interrupts[0].response_schema == {"type": "boolean"}
        with pytest.raises(ValueError, match="boolean"):
            app.invoke(Command(resume="no"), ONE)


@pytest.mark.parametrize("mode", ["invoke", "ainvoke", "stream", "astream"])
@pytest.mark.parametrize("is_nested", [False, True])
@pytest.mark.parametrize(
    ("kind", "wrong", "complaint", "right"),
    [(Refund, {"amount": 3}, "it is odd", {"amount": 4}), (date, "soon", "date", "2026-01-02")],
)
def test_an_answer_that_only_the_type_can_refuse_is_taken_back(
    saver, mode, is_nested, kind, wrong, complaint, right
):
    def ask(state):
        first = interrupt("Name?")
        try:
            return {"log": [first, type(interrupt("Pay?", kind)).__name__]}
        except Exception:
            return {"log": ["swallowed"]}

    node = in_a_row(State, ask) if is_nested else ask
    app = in_a_row(State, node, says("done"), checkpointer=saver)
    app.invoke({}, ONE)
    (question,) = app.invoke(Command(resume="ann"), ONE)["__interrupt__"]
    with pytest.raises(ValueError, match=f"(?s)still waiting.*{complaint}"):
        call(app, mode, Command(resume=wrong), ONE)
    assert app.get_state(ONE).interrupts == (question,)
    assert app.invoke(Command(resume=right), ONE) == {"log": ["ann", kind.__name__, "done"]}


@pytest.mark.parametrize("mode", ["invoke", "astream"])
@pytest.mark.parametrize("is_nested", [False, True])
def test_an_update_is_taken_back_with_the_answer_that_it_came_with(saver, mode, is_nested):
    def ask(state):
        interrupt("Pay?", Refund)

    app = in_a_row(State, in_a_row(State, ask) if is_nested else ask, checkpointer=saver)
    (question,) = app.invoke({"log": ["in"]}, ONE)["__interrupt__"]
    for amount in (1, 3):
        with pytest.raises(ValueError, match="it is odd"):
            call(app, mode, Command(resume={"amount": amount}, update={"log": ["sent"]}), ONE)
        assert app.get_state(ONE).values == {"log": ["in"]}
    right = Command(resume={question.id: {"amount": 4}}, update={"log": ["sent"]})
    assert app.invoke(right, ONE) == {"log": ["in", "sent"]}


def test_an_update_is_taken_back_also_by_the_run_that_follows_an_error(saver):
    outage = []

    def ask(state):
        if outage:
            raise outage.pop()
        interrupt("Pay?", Refund)

    app = in_a_row(State, ask, checkpointer=saver)
    app.invoke({}, ONE)
    outage.append(ConnectionError())
    with pytest.raises(ConnectionError):
        app.invoke(Command(resume={"amount": 3}, update={"log": ["sent"]}), ONE)
    with pytest.raises(ValueError, match="it is odd"):
        app.invoke(None, ONE)
    assert app.get_state(ONE).values == {"log": []}


def test_an_update_that_came_before_a_refused_answer_stays(saver):
    def ask(state):
        interrupt("Name?"), interrupt("Pay?", Refund)

    app = in_a_row(State, ask, checkpointer=saver)
    app.invoke({}, ONE)
    for earlier in (Command(resume="ann", update={"log": ["a"]}), Command(update={"log": ["b"]})):
        log = app.invoke(earlier, ONE)["log"]
        with pytest.raises(ValueError, match="it is odd"):
            app.invoke(Command(resume={"amount": 3}), ONE)
        assert app.get_state(ONE).values == {"log": log}
    assert app.invoke(Command(resume={"amount": 4}), ONE) == {"log": ["a", "b"]}
