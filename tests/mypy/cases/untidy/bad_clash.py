"""Parallel nodes return the whole state."""
from lcel.graph import StateGraph, START
from typing import TypedDict

class S(TypedDict):
    q: str
    a: str
    n: int
def x(state):
    state["a"] = "x"
    return state  # E
def y(state):
    state["n"] = 1
    return state  # E
b = StateGraph(S)
b.add_node(x)  # E
b.add_node(y)  # E
b.add_edge(START, "x")  # E
b.add_edge(START, "y")  # E
b.compile().invoke({"q": "a"})  # E
