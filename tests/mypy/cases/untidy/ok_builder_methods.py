"""Nodes are added in other methods."""
from lcel.graph import StateGraph, START
from typing import TypedDict

class S(TypedDict):
    q: str
    a: str
    n: int
class Agent:
    def __init__(self):
        self.b = StateGraph(S)
        self._nodes()
        self.b.add_edge(START, "one")
        self.b.add_edge("one", "two")
        self.graph = self.b.compile()
    def _nodes(self):
        for name in ("one", "two"):
            self.b.add_node(name, getattr(self, name))
    def one(self, state):
        return {"a": state["q"]}
    def two(self, state):
        return {"n": len(state["a"])}
Agent().graph.invoke({"q": "a"})
