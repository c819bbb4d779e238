"""Two nodes clash on a key to show the error, which is caught."""

from typing import TypedDict

from langgraph.errors import InvalidUpdateError
from langgraph.graph import START, StateGraph


class Count(TypedDict):
    n: int


builder = StateGraph(Count)
builder.add_node("one", lambda state: {"n": 1})
builder.add_node("two", lambda state: {"n": 2})
builder.add_edge(START, "one")
builder.add_edge(START, "two")
try:
    builder.compile().invoke({"n": 0})
except InvalidUpdateError as error:
    print("As expected:", error)
