"""A router returns a dict, as a node would."""

from typing import TypedDict

from langgraph.graph import END, START, StateGraph


class Ask(TypedDict):
    topic: str


def route(state: Ask):
    return {"next": "markets"}  # E


builder = StateGraph(Ask)
builder.add_node("assess", lambda state: {})
builder.add_node("markets", lambda state: {"topic": "answered"})
builder.add_edge(START, "assess")
builder.add_conditional_edges("assess", route, ["markets", END])  # E
assert builder.compile().invoke({"topic": "money"})["topic"] == "answered"
