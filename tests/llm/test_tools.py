"""`@tool`: a typed function that a model can be told about and can call."""

import asyncio
import json
import pickle
from functools import partial
from typing import Annotated, Literal, TypedDict

import pytest
from pydantic import AliasChoices, BaseModel, Field, model_validator

from lcel import Runnable, RunnableLambda
from lcel.llm import AIMessage, ChatOpenAI, HumanMessage, ToolMessage, tool


@tool
def multiply(a: int, b: int = 2) -> int:
    """Multiply two whole numbers."""
    return a * b


def call(name, call_id, **args):
    return {"type": "tool_call", "name": name, "id": call_id, "args": args}


def test_a_tool_is_a_runnable_named_and_described_by_its_function():
    assert isinstance(multiply, Runnable)
    assert multiply.name == "multiply"
    assert multiply.description == "Multiply two whole numbers."


def test_name_and_description_can_be_given():
    @tool("weekly_report", description="Totals for a week. Needs a start date.")
    def fetch(start: str) -> str:
        """Internal notes that the model should not see."""
        return start

    assert fetch.name == "weekly_report"
    assert fetch.description == "Totals for a week. Needs a start date."


def test_a_tool_without_any_description_is_refused():
    def mystery(x: int) -> int:
        return x

    with pytest.raises(ValueError, match=r"(?i)docstring|description"):
        tool(mystery)


def test_the_json_schema_comes_from_the_annotations():
    @tool
    def report(
        start: Annotated[str, "First day, as YYYY-MM-DD"],
        regions: list[str],
        unit: Literal["day", "week"] = "week",
        limit: int = 10,
        floor: float = 0.5,
        draft: bool = False,
    ) -> str:
        """Build a sales report."""
        return ""

    schema = json.loads(json.dumps(report.get_input_jsonschema()))
    fields = schema["properties"]
    assert schema["type"] == "object"
    assert sorted(schema["required"]) == ["regions", "start"]
    assert {name: field["type"] for name, field in fields.items()} == {
        "start": "string",
        "regions": "array",
        "unit": "string",
        "limit": "integer",
        "floor": "number",
        "draft": "boolean",
    }
    assert fields["start"]["description"] == "First day, as YYYY-MM-DD"
    assert fields["regions"]["items"]["type"] == "string"
    assert fields["unit"]["enum"] == ["day", "week"]
    assert fields["limit"]["default"] == 10
    assert list(report.args) == list(fields)


def test_a_dict_of_arguments_gives_the_plain_result():
    assert multiply.invoke({"a": 6, "b": 7}) == 42
    assert (RunnableLambda(lambda n: {"a": n}) | multiply).batch([1, 5]) == [2, 10]


def test_a_tool_call_gives_a_tool_message_that_answers_it():
    reply = AIMessage("", tool_calls=[{"name": "multiply", "args": {"a": 4}, "id": "c"}])
    answer = multiply.invoke(reply.tool_calls[0])
    assert isinstance(answer, ToolMessage)
    assert (answer.content, answer.tool_call_id, answer.name) == ("8", "c", "multiply")


def test_a_structured_result_reaches_the_model_as_json():
    @tool
    def status(project: str) -> dict[str, object]:
        """Look up a project."""
        return {"project": project, "late": False, "owner": None}

    answer = status.invoke(call("status", "c1", project="Tromsø"))
    expected = {"project": "Tromsø", "late": False, "owner": None}
    assert json.loads(answer.content) == expected


@pytest.mark.parametrize(
    ("args", "culprit"),
    [
        ({"unit": "kg"}, "quantity"),
        ({"quantity": "plenty", "unit": "kg"}, "quantity"),
        ({"quantity": 1, "unit": "stone"}, "unit"),
    ],
    ids=["missing", "wrong-type", "not-a-choice"],
)
def test_bad_arguments_are_named_and_the_function_does_not_run(args, culprit):
    ran = []

    @tool
    def order(quantity: int, unit: Literal["kg", "lb"]) -> None:
        """Place an order."""
        ran.append((quantity, unit))

    with pytest.raises(ValueError, match=culprit):
        order.invoke(args)
    assert ran == []


def test_async_and_sync_tools_can_both_be_awaited():
    @tool
    async def shout(text: str) -> str:
        """Upper-case some text."""
        await asyncio.sleep(0)
        return text.upper()

    assert asyncio.run(shout.ainvoke({"text": "hi"})) == "HI"
    assert asyncio.run(shout.ainvoke(call("shout", "c1", text="hi"))).content == "HI"
    assert asyncio.run(multiply.ainvoke({"a": 3})) == 6


def test_a_react_loop_feeds_observations_back_until_the_model_answers():
    def scripted(messages):
        seen = [int(m.content) for m in messages if m.type == "tool"]
        if not seen:
            first = [call("multiply", "c1", a=2, b=3), call("multiply", "c2", a=5)]
            return AIMessage("", tool_calls=first)
        if len(seen) == 2:
            product = call("multiply", "c3", a=seen[0], b=seen[1])
            return AIMessage("", tool_calls=[product])
        return AIMessage(f"It is {seen[-1]}.")

    model = RunnableLambda(scripted)
    messages = [HumanMessage("(2*3) * (5*2)?")]
    for _ in range(5):
        reply = model.invoke(messages)
        messages = [*messages, reply, *multiply.batch(list(reply.tool_calls))]
        if not reply.tool_calls:
            break

    assert messages[-1].content == "It is 60."
    assert [m.tool_call_id for m in messages if m.type == "tool"] == ["c1", "c2", "c3"]


def test_any_argument_name_is_allowed():
    @tool
    def odd(config: str, schema: int, _hidden: int, model_name: str, self: str, kwargs: str):
        """Take names that libraries like to keep for themselves."""
        return [config, schema, _hidden, model_name, self, kwargs]

    given = {"config": "a", "schema": 1, "_hidden": 2, "model_name": "b", "self": "c", "kwargs": ""}
    assert list(odd.args) == list(given)
    assert odd.invoke(given) == list(given.values())


def test_an_argument_may_be_a_typed_dict_from_typing():
    class Point(TypedDict):
        x: int

    @tool
    def shift(point: Point) -> int:
        """Shift a point."""
        return point["x"] + 1

    assert shift.invoke({"point": {"x": "1"}}) == 2


def test_an_args_schema_describes_and_checks_the_arguments():
    class Query(BaseModel):
        limit: int = Field(gt=0, description="How many")

    find = tool("find", args_schema=Query, description="Find.")(lambda limit: limit)
    assert find.args["limit"]["description"] == "How many"
    with pytest.raises(ValueError, match="limit"):
        find.invoke({"limit": 0})


def test_a_misspelt_optional_argument_does_not_pass_for_its_default():
    @tool
    def find(limit: int = 10) -> int:
        """Find."""
        return limit

    with pytest.raises(ValueError, match="Did you mean 'limit'"):
        find.invoke({"limt": 1})


@pytest.mark.parametrize(
    ("shape", "given"),
    [
        (lambda kind: kind, lambda row: row),
        (lambda kind: list[kind] | None, lambda row: [row]),
        (lambda kind: dict[str, kind], lambda row: {"first": row}),
    ],
)
def test_nor_does_a_misspelt_field_of_a_model_in_an_argument(shape, given):
    class Query(BaseModel):
        text: str
        limit: int = 10

    @tool
    def find(query: shape(Query)) -> str:
        """Find."""
        return "found"

    assert find.invoke({"query": given({"text": "tea", "mood": "calm"})}) == "found"
    with pytest.raises(ValueError, match="'query' of find has no argument 'limt'"):
        find.invoke({"query": given({"text": "tea", "limt": 1})})


class Filter(BaseModel):
    user_id: int | None = Field(None, validation_alias="userId")
    user_ids: list[int] = Field([], validation_alias=AliasChoices("userIds", "users"))
    city: str = Field("Oslo", deprecated=True)

    @model_validator(mode="before")
    @classmethod
    def without_nones(cls, row):
        return {key: value for key, value in row.items() if value is not None}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("row", [{"userId": 1}, {"users": [1]}, {"city": None}])
def test_no_key_that_pydantic_takes_is_a_slip(row):
    @tool(args_schema=Filter)
    def flat(**given) -> str:
        """Find."""
        return "found"

    @tool
    def nested(filter: Filter) -> str:
        """Find."""
        return "found"

    assert flat.invoke(row) == nested.invoke({"filter": row}) == "found"


def test_a_decorated_tool_pickles():
    assert pickle.loads(pickle.dumps(multiply)).invoke({"a": 4}) == 8


def offered(tools, **options):
    """What a server would be told of the first tool. Nothing is sent."""
    model = ChatOpenAI(model="tiny", api_key="unused")
    return model.bind_tools(tools, **options).kwargs["tools"][0]["function"]


def dicts_in(value):
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from dicts_in(part)


def test_a_docstring_may_have_a_section_after_its_arguments():
    @tool(parse_docstring=True)
    def forecast(city: str) -> str:
        """Tell the weather.

        Args:
            city: Where to look.

        Note:
            Only large towns are known.
        """
        return city

    assert forecast.args["city"]["description"] == "Where to look."


def test_what_a_docstring_says_of_an_argument_is_never_lost_in_silence():
    def forecast(city: str) -> str:
        """Tell the weather.

        Args:
            city: Where to look.

        Call this once for each town.
        """
        return city

    assert "Where to look." in json.dumps(offered([tool(forecast, parse_docstring=True)]))


def test_a_model_that_contains_itself_can_be_offered_as_a_tool():
    class Outline(BaseModel):
        """A heading and what is under it."""

        heading: str
        parts: list["Outline"] = []

    described = offered([Outline])
    assert described["name"] == "Outline"
    assert set(described["parameters"]["properties"]) == {"heading", "parts"}


def test_a_strict_tool_has_nothing_beside_a_reference():
    class Address(BaseModel):
        town: str

    class Delivery(BaseModel):
        """Send a parcel."""

        to: Address = Field(description="Where it goes")

    schemas = [*dicts_in(offered([Delivery], strict=True))]
    assert any("town" in each.get("properties", ()) for each in schemas)
    assert [each for each in schemas if "$ref" in each and len(each) > 1] == []


def test_a_parameter_that_the_agent_supplies_is_not_offered_to_the_model():
    prebuilt = pytest.importorskip("langgraph.prebuilt")

    def balance(account: str, runtime: prebuilt.ToolRuntime) -> str:
        """Look up a balance."""
        return account

    assert list(tool(balance).args) == ["account"]


def test_a_value_bound_with_partial_is_not_shown_to_the_model():
    def search(query: str, token: str) -> str:
        """Search the archive."""
        return f"{query} with {token}"

    bound = tool("search", description="Search the archive.")(partial(search, token="open-sesame"))
    assert bound.invoke({"query": "owls"}) == "owls with open-sesame"
    assert "open-sesame" not in json.dumps(offered([bound]))


def test_a_call_with_only_unknown_arguments_does_not_run_on_defaults():
    @tool
    def orders(customer: str = "everyone") -> str:
        """List orders."""
        return f"orders of {customer}"

    assert orders.invoke({"customer": "Ada", "from_an_earlier_step": 1}) == "orders of Ada"
    with pytest.raises(ValueError, match="buyer"):
        orders.invoke(call("orders", "c1", buyer="Ada"))


def test_a_tool_in_a_class_is_bound_to_its_instance():

    class Shop:
        def __init__(self, price):
            self.price = price

        @tool
        def quote(self, count: int) -> int:
            """Say what some items cost."""
            return count * self.price

    assert Shop(3).quote.invoke({"count": 2}) == 6
    assert list(Shop(3).quote.args) == ["count"]


def test_a_call_whose_arguments_are_json_text_does_not_run_on_that_text():
    @tool
    def search(query: str, limit: int = 10) -> str:
        """Search."""
        return f"{limit} on {query}"

    answer = search.invoke(call("search", "c1") | {"args": '{"query": "owls", "limit": 2}'})
    assert answer.content == "2 on owls"


def test_a_keyword_is_refused_and_the_remedy_works():
    with pytest.raises(TypeError, match=r"keyword 'b'.*functools\.partial\(function, b=\.\.\.\)"):
        multiply.bind(b=5)
    with pytest.raises(TypeError, match="keyword 'b'"):
        multiply.with_retry(stop_after_attempt=1).bind(b=5).invoke({"a": 3})
    with pytest.raises(TypeError, match="keyword 'b'"):
        asyncio.run(multiply.ainvoke({"a": 3}, b=5))
    fixed = tool("multiply")(partial(multiply.func, b=5))
    assert (fixed.invoke({"a": 3}), list(fixed.args)) == (15, ["a"])
