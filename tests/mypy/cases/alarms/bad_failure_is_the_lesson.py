"""Two nodes clash on a key, and nothing catches the error."""

from typing import TypedDict

from langgraph.graph import START, StateGraph


class Count(TypedDict):
    n: int


builder = StateGraph(Count)
builder.add_node("one", lambda state: {"n": 1})  # E
builder.add_node("two", lambda state: {"n": 2})  # E
builder.add_edge(START, "one")  # E
builder.add_edge(START, "two")  # E
builder.compile().invoke({"n": 0})
