"""A plain entry edge runs a side task beside the entry router."""

import operator
from typing import Annotated, TypedDict

from langgraph.graph import StateGraph


class Query(TypedDict):
    text: str
    used: Annotated[list[str], operator.add]


def choose(state: Query):
    return "web" if "today" in state["text"] else "archive"


builder = StateGraph(Query)
builder.add_node("web", lambda state: {"used": ["web"]})
builder.add_node("archive", lambda state: {"used": ["archive"]})
builder.set_conditional_entry_point(choose, {"web": "web", "archive": "archive"})
builder.add_node("count", lambda state: {"used": ["count"]})
builder.set_entry_point("count")
assert "archive" not in builder.compile().invoke({"text": "news today", "used": []})["used"]
