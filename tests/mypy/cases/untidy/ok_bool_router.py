"""A router gives bools and a shared one has a dead arm."""
from lcel.graph import StateGraph, START, END
from typing import TypedDict
from functools import partial

class S(TypedDict):
    q: str
    a: str
    n: int
def route(s, retry=False):
    if retry:
        return "again"
    return "done"
b = StateGraph(S)
b.add_node("x", lambda s: {"n": 1})
b.add_node("y", lambda s: {"n": 2})
b.add_edge(START, "x")
b.add_conditional_edges("x", lambda s: s["n"] > 0, {True: "y", False: END})
b.add_conditional_edges("y", partial(route, retry=False), {"done": END})
b.compile().invoke({"q": "a"})
