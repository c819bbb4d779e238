"""A node keeps a scratch key in its state."""
from lcel.graph import StateGraph, START
from typing import TypedDict

class S(TypedDict):
    q: str
    a: str
    n: int
def x(state):
    state["tmp"] = state["q"].upper()
    return {"a": state["tmp"]}
StateGraph(S).add_node(x).add_edge(START, "x").compile().invoke({"q": "a"})
