"""An endless cycle beside an unrelated interrupt."""
from lcel.graph import StateGraph, START, interrupt
from typing import TypedDict

class S(TypedDict):
    q: str
    a: str
    n: int
def unused(s):
    return interrupt("?")
b = StateGraph(S)
b.add_node("x", lambda s: {"a": "x"})
b.add_edge(START, "x")
b.add_edge("x", "x")  # E
b.compile().invoke({"q": "a"}, {"recursion_limit": 5})  # E
