"""Annotations that name what only a type checker imports."""

import sys

import pytest

from tests.support import run_python

HEAD = """
from typing import TYPE_CHECKING, Annotated, TypedDict
from lcel import *
from lcel.extend import Layer
from lcel.llm import *
if TYPE_CHECKING:
    from elsewhere import Thing, RunnableConfig
"""
PROGRAMS = {
    "function": """
def count(items: list[Thing], config: Thing) -> Thing:
    return len(items)
def each(chunks: Thing) -> Thing:
    yield from chunks
step = (RunnableLambda(count) | each).with_listeners(on_end=count).with_retry()
repr(step), step.get_graph(), step.get_input_jsonschema(), step.config_specs
assert RunnableLambda(count).invoke([1]) == 1
""",
    "serializable": """
class Link(RunnableSerializable[int, int]):
    after: Link | None = None
    thing: Thing = 1
    def invoke(self, input, config=None, **kwargs):
        return self.thing
step = Link().configurable_fields(thing=ConfigurableField("thing"))
assert step.invoke(0, {"configurable": {"thing": 2}}) == 2
assert step.config_specs[0].id == "thing"
""",
    "layer": """
class Same(Layer):
    thing: Thing = None
    other: Runnable[Thing, int]
    def wrap(self, step):
        return step
step = Same(bound=abs, other=abs)
assert (step.invoke(-1), step.other.invoke(-2)) == (1, 2) and "Same" in repr(step)
""",
    "row": """
class Row(TypedDict):
    thing: Thing
def read(row: Row) -> Row:
    return row
step = RunnableLambda(read).assign(n=len)
step.get_graph().draw_mermaid(), step.InputType, step.OutputType
""",
    "tool": """
del RunnableConfig
@tool
def total(numbers: Sequence[int], config: RunnableConfig) -> Thing:
    "Add."
    return sum(numbers), config["tags"]
assert [*total.args] == ["numbers"]
assert total.invoke({"numbers": ["1", 2]}, {"tags": ["t"]}) == (3, ["t"])
""",
    "tool that cannot be described": """
def use(thing: Thing):
    "Use."
try:
    tool(use)
except TypeError as error:
    assert "'thing' of use has the type Thing" in str(error)
else:
    raise AssertionError
""",
    "history": """
def history(session_id: Thing) -> Thing:
    return InMemoryChatMessageHistory()
chat = RunnableWithMessageHistory(lambda chat: "Hi", history)
assert chat.invoke("Hi", {"configurable": {"session_id": "1"}}) == "Hi"
""",
}


@pytest.mark.parametrize("name", PROGRAMS)
@pytest.mark.parametrize("future", ["from __future__ import annotations", ""])
def test_a_type_that_only_checkers_import_raises_no_name_error(name, future):
    if not future and sys.version_info < (3, 14):
        pytest.skip("annotations are deferred from Python 3.14 on")
    assert run_python("-c", f"{future}{HEAD}{PROGRAMS[name]}print('ran')") == "ran\n"
