"""A comprehension sends to the one chosen."""
from lcel.graph import StateGraph, START, Send
from typing import TypedDict

class S(TypedDict):
    q: str
    a: str
    n: int
b = StateGraph(S)
b.add_node("w", lambda s: {"a": "x"})
b.add_conditional_edges(START, lambda s: [Send("w", {"q": t}) for t in ["a", "b"] if t == s["q"]], ["w"])
b.compile().invoke({"q": "a"})
