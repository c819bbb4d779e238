"""Annotations that are strings mean what the types themselves would."""

from __future__ import annotations

import json
from functools import partial, wraps
from typing import Annotated, Any, NotRequired, Required

import pytest
from typing_extensions import TypedDict

from lcel.base.hints import field_hints, hints_of, resolved, unknown_in
from lcel.graph import START, StateGraph
from lcel.llm import PydanticOutputParser, tool


class Query(TypedDict, total=False):
    city: Required[str]
    days: NotRequired[Annotated[int, "How far ahead"]]


def ask(query: Query, days: int = 1): ...


def wrapped_elsewhere(function):
    return wraps(function)(eval("lambda *args: None", {}))


class Asking:
    @wrapped_elsewhere
    def __call__(self, query: Query): ...


@pytest.mark.parametrize("function", [ask, partial(ask, days=2), wrapped_elsewhere(ask), Asking()])
def test_names_are_looked_up_where_the_function_was_written(function):
    assert hints_of(function)["query"] is resolved("Query", function) is Query


def test_a_missing_name_spoils_only_its_own_annotation():
    class Local: ...

    class Tree(TypedDict):
        leaf: list[Local]
        branches: list[Tree]

    hints = field_hints(Tree)
    assert (unknown_in(hints["leaf"]), hints["branches"]) == (["Local"], list[Tree])
    assert resolved("Annotated[int, MOST - 1]", ask) is Any
    with pytest.raises(NameError, match="Local"):
        field_hints(Tree, strict=True)


def test_a_required_key_of_a_tools_schema_is_required():
    weather = tool("weather", description="Tell it.", args_schema=Query)(lambda city, days=1: city)
    assert weather.tool_call_schema["required"] == ["city"]
    with pytest.raises(ValueError, match="city"):
        weather.invoke({"days": 2})


def test_a_model_is_told_the_description_of_an_optional_key():
    instructions = PydanticOutputParser(pydantic_object=Query).get_format_instructions()
    schema = json.loads(instructions.splitlines()[-2])
    assert schema["properties"]["days"]["description"] == "How far ahead"


def test_a_node_that_is_an_object_reads_the_state_that_it_declares():
    class Whole(TypedDict):
        city: str
        seen: list[str]

    class Reader:
        def __call__(self, state: Query):
            return {"seen": sorted(state)}

    graph = StateGraph(Whole).add_node("read", Reader()).add_edge(START, "read").compile()
    assert graph.invoke({"city": "Oslo", "seen": []})["seen"] == ["city"]
