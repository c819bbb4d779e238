"""A router's Literal annotation lists its targets, and it returns a key declared str."""

from typing import Literal, TypedDict

from langgraph.graph import START, StateGraph


class Ask(TypedDict):
    route: str


def pick(state: Ask) -> Literal["sums", "poems"]:
    return state["route"]


builder = StateGraph(Ask)
builder.add_node("sums", lambda state: {})
builder.add_node("poems", lambda state: {})
builder.add_conditional_edges(START, pick)
print(builder.compile().invoke({"route": "sums"}))
