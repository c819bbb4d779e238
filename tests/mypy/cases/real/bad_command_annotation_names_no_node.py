"""A node's Command annotation says "end", which is no node."""

from typing import Any, Literal, TypedDict

from langgraph.graph import START, StateGraph
from langgraph.types import Command


class Lead(TypedDict):
    score: int


def assign(state: Lead) -> Command[Literal["sales", "end"]]:  # E
    target: Any = ["end", "sales"][state["score"] > 5]
    return Command(goto=target)


builder = StateGraph(Lead)
builder.add_node("assign", assign)  # E
builder.add_node("sales", lambda state: {})
builder.add_edge(START, "assign")
print(builder.compile().invoke({"score": 9}))  # E
