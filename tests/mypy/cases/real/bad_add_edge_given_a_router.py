"""add_edge is given a router where a node's name belongs."""

from typing import TypedDict

from langgraph.graph import START, StateGraph


class Post(TypedDict):
    kind: str


def next_step(state: Post):
    return "story"


builder = StateGraph(Post)
builder.add_node("assess", lambda state: {"kind": "tale"})
builder.add_node("story", lambda state: {})
builder.add_edge(START, "assess")
builder.add_edge("assess", next_step)  # E
print(builder.compile().invoke({"kind": ""}))
