"""An edge on a builder on self names no node."""
from lcel.graph import StateGraph, START
from typing import TypedDict

class S(TypedDict):
    q: str
    a: str
    n: int
class Agent:
    def __init__(self):
        self.b = StateGraph(S)
        self.b.add_node("answer", lambda s: {"a": "x"})
        self.b.add_edge(START, "answer")
        self.b.add_edge("answer", "grade")  # E
        self.app = self.b.compile()  # E
Agent()
