"""A factory's router depends on a flag."""
from lcel.graph import StateGraph, START, END, InMemorySaver
from typing import TypedDict

class S(TypedDict):
    q: str
    a: str
    n: int
def build(review=False):
    def route(s):
        if review:
            return "review"
        return END
    b = StateGraph(S)
    b.add_node("x", lambda s: {"n": 1})
    if review:
        b.add_node("review", lambda s: {"n": 2})
    b.add_edge(START, "x")
    b.add_conditional_edges("x", route)
    return b.compile(checkpointer=InMemorySaver() if review else None)
build().invoke({"q": "a"})
