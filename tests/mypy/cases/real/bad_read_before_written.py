"""One route reaches a node before anything has written the key that it reads."""

from typing import TypedDict

from langgraph.graph import START, StateGraph


class Search(TypedDict, total=False):
    question: str
    notes: list[str]


def library(state):
    return {"notes": ["from the shelf"]}


def web(state):
    return {"notes": state["notes"] + ["from the web"]}  # E


builder = StateGraph(Search)
builder.add_node(library)
builder.add_node(web)
builder.add_conditional_edges(START, lambda s: "web" if "today" in s["question"] else "library")  # E
builder.add_edge("library", "web")
print(builder.compile().invoke({"question": "Weather today?"}))  # E
