"""A method node reads a wrong key."""
from lcel.graph import StateGraph
from typing import TypedDict

class S(TypedDict):
    q: str
    a: str
    n: int
class Agent:
    def __init__(self):
        graph = StateGraph(S)
        graph.add_node("x", self.x)  # E
        graph.set_entry_point("x")
        self.graph = graph.compile()
    def x(self, state):
        return {"a": state["question"]}  # E
Agent().graph.invoke({"q": "a"})
