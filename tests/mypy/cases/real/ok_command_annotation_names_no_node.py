"""A node's Command annotation says "end", and the graph has such a node."""

from typing import Any, Literal, TypedDict

from langgraph.graph import START, StateGraph
from langgraph.types import Command


class Lead(TypedDict):
    score: int


def assign(state: Lead) -> Command[Literal["sales", "end"]]:
    target: Any = ["end", "sales"][state["score"] > 5]
    return Command(goto=target)


builder = StateGraph(Lead)
builder.add_node("assign", assign)
builder.add_node("sales", lambda state: {})
builder.add_node("end", lambda state: {})
builder.add_edge(START, "assign")
print(builder.compile().invoke({"score": 9}))
