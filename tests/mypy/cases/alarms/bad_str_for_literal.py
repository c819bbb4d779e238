"""A router with a Literal annotation returns a key that the state lacks."""

from typing import Literal, TypedDict

from langgraph.graph import START, StateGraph


class Ask(TypedDict):
    route: str


def pick(state: Ask) -> Literal["sums", "poems"]:
    return state["branch"]  # E


builder = StateGraph(Ask)
builder.add_node("sums", lambda state: {})
builder.add_node("poems", lambda state: {})
builder.add_conditional_edges(START, pick)  # E
print(builder.compile().invoke({"route": "sums"}))
