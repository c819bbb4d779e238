"""States as people write them: their classes, defaults, aliases and reducers."""

import itertools
import operator
import sys
from dataclasses import KW_ONLY, dataclass
from typing import Annotated, Generic, TypedDict, TypeVar

import pytest
from pydantic import BaseModel, Field

from lcel.graph import InMemorySaver, Overwrite, StateGraph, add_messages
from lcel.llm import AIMessage, AnyMessage, HumanMessage
from tests.graph.support import ONE, in_a_row
from tests.graph.support import State as Log

T = TypeVar("T")


def test_a_pydantic_state_can_hold_a_chat():
    class Chat(BaseModel):
        messages: Annotated[list[AnyMessage], add_messages] = []

    def echo(state):
        return {"messages": [AIMessage(state.messages[-1].content.upper())]}

    result = in_a_row(Chat, echo).invoke({"messages": [HumanMessage("hi")]})
    assert [(m.type, m.content) for m in result["messages"]] == [("human", "hi"), ("ai", "HI")]


def test_a_model_as_an_update_does_not_blank_the_keys_that_it_leaves_unset():
    class Draft(BaseModel):
        title: str | None = None
        body: str | None = None
        problem: str | None = None

    first = Draft(title="Tides", problem="no body")
    second = Draft(body="The moon.", problem=None)
    result = in_a_row(Draft, lambda state: first, lambda state: second).invoke({})
    assert result == {"title": "Tides", "body": "The moon.", "problem": None}


def test_a_model_brings_the_id_that_it_has_drawn():
    class Request(BaseModel):
        id: int = Field(default_factory=itertools.count().__next__)

    app = in_a_row(Request, lambda state: None, checkpointer=InMemorySaver())
    for request in (Request(), Request()):
        assert app.invoke(request, ONE) == {"id": request.id}


def test_a_state_may_have_keys_called_type_and_content():
    @dataclass
    class Post:
        type: str
        content: str

    app = in_a_row(Post, lambda post: Post(post.type, post.content.strip()))
    assert app.invoke(Post("note", " hello ")) == {"type": "note", "content": "hello"}


def test_a_generic_state_can_be_given_its_type_argument():
    class Slot(TypedDict, Generic[T]):
        value: T

    app = in_a_row(Slot[int], lambda state: {"value": state["value"] + 1})
    assert app.invoke({"value": 1}) == {"value": 2}


def test_a_dataclass_state_may_have_keyword_only_fields():
    @dataclass
    class Job:
        size: int
        _: KW_ONLY
        factor: int = 2

    app = in_a_row(Job, lambda job: {"size": job.size * job.factor})
    assert app.invoke(Job(3)) == {"size": 6, "factor": 2}


def test_a_key_with_a_reducer_starts_from_its_default():
    class Wallet(BaseModel):
        credits: Annotated[int, operator.add] = 10

    app = in_a_row(Wallet, lambda wallet: {"credits": -1})
    assert app.invoke(Wallet()) == {"credits": 9}
    assert app.invoke({"credits": 100}) == {"credits": 99}
    assert app.invoke({}) == {"credits": 9}


def test_every_node_of_a_run_sees_the_same_made_default():
    numbers, seen = itertools.count(), []

    class Ticket(BaseModel):
        text: str
        number: int = Field(default_factory=lambda: next(numbers))

    def note(ticket):
        seen.append(ticket.number)

    in_a_row(Ticket, note, note).invoke({"text": "The lift is stuck."})
    assert seen[0] == seen[1]


def test_a_write_to_a_field_with_another_outside_name_reaches_the_next_node():
    class Visit(BaseModel):
        guest: str = Field("nobody", alias="guestName")
        greeting: str = ""

    nodes = (lambda visit: {"guest": "Ada"}, lambda visit: {"greeting": f"Hi {visit.guest}"})
    assert in_a_row(Visit, *nodes).invoke({})["greeting"] == "Hi Ada"


def test_an_input_that_is_refused_leaves_the_thread_usable():
    class Search(BaseModel):
        query: str = ""
        limit: int = 3
        answer: str = ""

    app = in_a_row(
        Search, lambda s: {"answer": f"{s.limit} on {s.query}"}, checkpointer=InMemorySaver()
    )
    with pytest.raises(Exception, match="limit"):
        app.invoke({"query": "owls", "limit": "lots"}, ONE)
    assert app.invoke({"query": "bats"}, ONE)["answer"] == "3 on bats"


def test_an_error_in_a_reducer_names_the_key():
    class Research(TypedDict):
        findings: Annotated[list[str], operator.add]

    with pytest.raises(TypeError) as caught:
        in_a_row(Research, lambda state: {"findings": "one"}).invoke({"findings": []})
    assert "findings" in "".join(caught.value.__notes__)


def test_an_overwrite_goes_past_the_reducer_and_is_kept():
    nodes = (lambda s: {"log": ["b"]}, lambda s: {"log": Overwrite(["short"])})
    app = in_a_row(Log, *nodes, lambda s: {"log": ["c"]}, checkpointer=InMemorySaver())
    assert app.invoke({"log": ["a"]}, ONE) == {"log": ["short", "c"]}
    assert app.get_state(ONE).values == {"log": ["short", "c"]}


@pytest.mark.skipif(sys.version_info < (3, 14), reason="Annotations are deferred from 3.14 on.")
def test_a_state_and_a_node_may_name_what_only_checkers_import():
    class Notes(TypedDict):
        log: Annotated[list[Unknown], operator.add]  # noqa: F821
        held: Unknown | None  # noqa: F821

    def node(state: Notes, runtime: Unknown) -> Unknown:  # noqa: F821
        return {"log": ["b"]}

    def router(state: Unknown) -> Unknown:  # noqa: F821
        return []

    graph = StateGraph(Notes).add_node(node).add_conditional_edges("node", router)
    assert graph.set_entry_point("node").compile().invoke({"log": ["a"]}) == {"log": ["a", "b"]}

    class Unclear(TypedDict):
        log: Annotated[list, unknown]  # noqa: F821

    with pytest.raises(NameError, match="reducer"):
        StateGraph(Unclear)
