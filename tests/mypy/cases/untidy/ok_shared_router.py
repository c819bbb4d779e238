"""One router serves two maps."""
from lcel.graph import StateGraph, START, END
from typing import TypedDict

class S(TypedDict):
    q: str
    a: str
    n: int
def route(s):
    if s["n"] == 1:
        return "second"
    return "end"
b = StateGraph(S)
b.add_node("first", lambda s: {"n": 1})
b.add_node("second", lambda s: {"n": 2})
b.add_edge(START, "first")
b.add_conditional_edges("first", route, {"second": "second", "end": END})
b.add_conditional_edges("second", route, {"end": END})
b.compile().invoke({"q": "a"})
