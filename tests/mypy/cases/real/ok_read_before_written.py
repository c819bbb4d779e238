"""Each route writes the key before the node that reads it, in different nodes."""

from typing import TypedDict

from langgraph.graph import START, StateGraph


class Search(TypedDict, total=False):
    question: str
    notes: list[str]


def library(state):
    return {"notes": ["from the shelf"]}


def blank(state):
    return {"notes": []}


def web(state):
    return {"notes": state["notes"] + ["from the web"]}


builder = StateGraph(Search)
builder.add_node(library)
builder.add_node(web)
builder.add_node(blank)
builder.add_conditional_edges(START, lambda s: "blank" if "today" in s["question"] else "library")
builder.add_edge("blank", "web")
builder.add_edge("library", "web")
print(builder.compile().invoke({"question": "Weather today?"}))
