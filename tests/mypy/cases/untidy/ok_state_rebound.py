"""A node rebinds its parameter."""
from lcel.graph import StateGraph, START
from typing import TypedDict

class S(TypedDict):
    q: str
    a: str
    n: int
def x(state):
    state = {**state, "extra": "e"}
    return {"a": state["extra"]}
StateGraph(S).add_node(x).add_edge(START, "x").compile().invoke({"q": "a"})
