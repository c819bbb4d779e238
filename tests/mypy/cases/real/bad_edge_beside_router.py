"""A plain entry edge goes to one of the entry router's choices, so both can run."""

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
builder.set_conditional_entry_point(choose, {"web": "web", "archive": "archive"})  # E
builder.set_entry_point("archive")  # E
assert "archive" not in builder.compile().invoke({"text": "news today", "used": []})["used"]
