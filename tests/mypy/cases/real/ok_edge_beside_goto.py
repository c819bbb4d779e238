"""A node chooses with Command, and its plain edge goes to a logger that should always run."""

import operator
from typing import Annotated, Literal, TypedDict

from langgraph.graph import START, StateGraph
from langgraph.types import Command


class Claim(TypedDict):
    amount: int
    trail: Annotated[list[str], operator.add]


def screen(state: Claim) -> Command[Literal["pay", "refuse"]]:
    return Command(goto="pay" if state["amount"] < 100 else "refuse")


builder = StateGraph(Claim)
builder.add_node("screen", screen)
builder.add_node("pay", lambda state: {"trail": ["paid"]})
builder.add_node("refuse", lambda state: {"trail": ["refused"]})
builder.add_edge(START, "screen")
builder.add_node("audit", lambda state: {"trail": ["logged"]})
builder.add_edge("screen", "audit")
assert "paid" not in builder.compile().invoke({"amount": 900, "trail": []})["trail"]
