"""A helper puts a scratch key in the state."""
from lcel.graph import StateGraph, START
from typing import TypedDict

class S(TypedDict):
    q: str
    a: str
    n: int
def prep(state):
    state["tmp"] = "e"
def x(state):
    prep(state)
    return {"a": state["tmp"]}
StateGraph(S).add_node(x).add_edge(START, "x").compile().invoke({"q": "a"})
