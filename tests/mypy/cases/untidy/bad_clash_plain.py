"""Parallel nodes write one key."""
from lcel.graph import StateGraph, START
from typing import TypedDict

class S(TypedDict):
    q: str
    a: str
    n: int
def x(state):
    return {"a": "x"}  # E
def y(state):
    return {"a": "y", "n": 1}  # E
b = StateGraph(S)
b.add_node(x)  # E
b.add_node(y)  # E
b.add_edge(START, "x")  # E
b.add_edge(START, "y")  # E
b.compile().invoke({"q": "a"})  # E
