"""A node chooses its next step with Command, but a plain edge runs one of the choices anyway."""

import operator
from typing import Annotated, Literal, TypedDict

from langgraph.graph import START, StateGraph
from langgraph.types import Command


class Claim(TypedDict):
    amount: int
    trail: Annotated[list[str], operator.add]


def screen(state: Claim) -> Command[Literal["pay", "refuse"]]:
    return Command(goto="pay" if state["amount"] < 100 else "refuse")  # E


builder = StateGraph(Claim)
builder.add_node("screen", screen)
builder.add_node("pay", lambda state: {"trail": ["paid"]})
builder.add_node("refuse", lambda state: {"trail": ["refused"]})
builder.add_edge(START, "screen")
builder.add_edge("screen", "pay")  # E
assert "paid" not in builder.compile().invoke({"amount": 900, "trail": []})["trail"]
