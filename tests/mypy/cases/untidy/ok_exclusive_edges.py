"""Edges in two arms of an if."""
from lcel.graph import StateGraph, START
from typing import TypedDict

class S(TypedDict):
    q: str
    a: str
    n: int
def build(fast):
    graph = StateGraph(S)
    graph.add_node("x", lambda s: {"a": "1"})
    graph.add_node("y", lambda s: {"a": "2"})
    if fast:
        graph.add_edge(START, "x")
        graph.add_edge("x", "y")
    else:
        graph.add_edge(START, "y")
        graph.add_edge("y", "x")
    graph = graph.compile()
    return graph
build(True).invoke({"q": "a"})
build(False).invoke({"q": "a"})
