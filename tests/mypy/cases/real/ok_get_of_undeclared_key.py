"""A router gets a key that only another node's schema declares."""

from typing import TypedDict

from langgraph.graph import END, START, StateGraph


class Essay(TypedDict, total=False):
    text: str


class Private(TypedDict, total=False):
    text: str
    revisions: int


def revise(state: Private):
    return {"text": state["text"] + "!", "revisions": state.get("revisions", 0) + 1}


def enough(state):
    return END if state.get("revisions", 0) >= 3 else "revise"


builder = StateGraph(Essay)
builder.add_node("revise", revise)
builder.add_edge(START, "revise")
builder.add_conditional_edges("revise", enough)
print(builder.compile().invoke({"text": "Hi"}, {"recursion_limit": 10}))
