"""A model cannot set a hidden argument, wherever it is declared and however its tool is wrapped."""

import copy
from functools import partial, wraps
from typing import Annotated, NotRequired, Optional, TypedDict

import pytest
from langchain_core import tools as theirs
from langchain_core.tools import InjectedToolArg
from langgraph.prebuilt import InjectedState, InjectedStore
from langgraph.store.base import BaseStore
from pydantic import AliasChoices, BaseModel, ConfigDict, Field
from pydantic.json_schema import SkipJsonSchema
from typing_extensions import TypeAliasType

from lcel import RunnableConfig, RunnableRetry
from lcel.graph import Runtime
from lcel.llm import AIMessage, tool
from lcel.llm.hidden import Hidden
from lcel.llm.tools import hidden_arguments, tool_in
from tests.llm.server import says

User = Annotated[str, InjectedToolArg]


def order(item, user="guest"):
    """Order something."""
    return f"{item} for {user}"


def annotated(hint):
    def order(item: str, user: hint = "guest"):
        """Order something."""
        return f"{item} for {user}"

    return tool(order)


def with_field(hint, default="guest", **config):
    class Arguments(BaseModel):
        model_config = ConfigDict(**config)
        item: str
        user: hint = default

    return tool(order, args_schema=Arguments)


class Row(TypedDict):
    item: str
    user: NotRequired[User]


class Open(BaseModel, extra="allow"):
    item: str


def decorated(function):
    return wraps(function)(lambda **kwargs: function(**kwargs))


ALIASES = AliasChoices("userId", "uid")
DECLARED = [
    annotated(User),
    annotated(User | None),
    annotated(Optional[Annotated[User, "Who"]]),  # noqa: UP045
    annotated(TypeAliasType("Who", User)),
    with_field(User),
    with_field(User | None),
    with_field(SkipJsonSchema[str]),
    with_field(User, Field("guest", alias="userId")),
    with_field(User, Field("guest", validation_alias=ALIASES), populate_by_name=True),
    tool(order, args_schema=Row),
    tool(order, args_schema=Open),
    tool(order, args_schema={"type": "object", "properties": {"item": {"type": "string"}}}),
    tool("order", description="Order.")(decorated(partial(order, user="guest"))),
]
WRAPPERS = [
    lambda step: RunnableRetry(bound=step).with_timeout(30),
    lambda step: step.with_config(run_name="other").with_retry(),
    lambda step: step.with_fallbacks([step]),
    lambda step: step | str,
]


def asked(**args):
    [call] = AIMessage("", tool_calls=[{"name": "order", "args": args, "id": "1"}]).tool_calls
    return call


@pytest.mark.parametrize("one", DECLARED)
def test_a_models_call_neither_sees_nor_sets_it(one):
    assert [*one.args] == ["item"]
    call = asked(item="tea", **dict.fromkeys({"user", *hidden_arguments(one)}, "admin"))
    assert one.invoke(call).content == "tea for guest"
    assert one.with_retry().batch([call["args"]]) == ["tea for guest"]


def test_each_alias_is_hidden():
    assert {*hidden_arguments(DECLARED[8])} == {"user", "userId", "uid"}


class Needed(BaseModel):
    item: str
    user: User


@pytest.mark.parametrize("schema", [None, Needed, Row])
def test_the_caller_supplies_it_in_a_copy_of_the_call(schema):
    @tool(args_schema=schema)
    def order(item: str, user: User):
        """Order something."""
        return f"{item} for {user}"

    call = copy.deepcopy(asked(item="tea", user="admin"))
    call["args"]["user"] = "ada"
    assert order.invoke(call).content == "tea for ada"


@pytest.mark.parametrize("one", DECLARED[:-1])
def test_a_call_that_may_be_any_models_cannot_replace_its_default(one):
    assert one.invoke(copy.deepcopy(asked(item="tea"))).content == "tea for guest"
    for key in hidden_arguments(one):
        with pytest.raises(ValueError, match="take away its default"):
            one.invoke(copy.deepcopy(asked(item="tea", **{key: "admin"})))


@pytest.mark.parametrize("wrap", WRAPPERS)
@pytest.mark.parametrize("make", [tool, theirs.tool])
def test_it_is_found_and_not_offered_through_any_wrapper(wrap, make, server, model):
    @make
    def order(item: str, user: Annotated[str, InjectedState("user")] | None = None):
        """Order something."""

    assert tool_in(wrap(order)) is order
    assert hidden_arguments(wrap(order)) == {"user": Hidden("state", "user")}
    server.script.append(says(""))
    model.bind_tools([wrap(order)]).invoke("Hi")
    offered = server.requests[0]["tools"][0]["function"]
    assert (offered["name"], [*offered["parameters"]["properties"]]) == ("order", ["item"])


def test_what_only_a_fallback_hides_is_hidden():
    assert "user" in hidden_arguments(tool(order).with_fallbacks([annotated(User)]))


def test_a_hidden_field_may_have_a_type_without_a_json_form():
    one = with_field(Annotated[BaseStore, InjectedStore()], ..., arbitrary_types_allowed=True)
    assert ([*one.args], hidden_arguments(one)) == (["item"], {"user": Hidden("store")})


@pytest.mark.parametrize("hint", [Runtime, Runtime[dict], Runtime | None])
def test_a_runtime_is_hidden(hint):
    assert hidden_arguments(annotated(hint)) == {"user": Hidden("Runtime")}


def test_the_config_is_not_held_against_a_schema_that_forbids_other_keys():
    class Closed(BaseModel, extra="forbid"):
        item: str

    @tool(args_schema=Closed)
    def tags(item, config: RunnableConfig):
        """Tell the tags."""
        return config["tags"]

    assert tags.invoke({"item": "tea"}, {"tags": ["a"]}) == ["a"]


def test_a_mark_inside_an_argument_is_refused():
    with pytest.raises(TypeError, match=r"Row\.user is marked as hidden"):
        annotated(list[Row])
