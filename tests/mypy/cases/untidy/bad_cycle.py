"""A cycle has a plain edge beside its router."""
from lcel.graph import StateGraph, START, END
from typing import TypedDict

class S(TypedDict):
    q: str
    a: str
    n: int
b = StateGraph(S)
b.add_node("write", lambda s: {"a": "x"})
b.add_node("check", lambda s: {"n": 1})
b.add_edge(START, "write")
b.add_edge("write", "check")  # E
b.add_conditional_edges("check", lambda s: END if s["n"] else "write")
b.add_edge("check", "write")  # E
b.compile().invoke({"q": "a"}, {"recursion_limit": 9})  # E
