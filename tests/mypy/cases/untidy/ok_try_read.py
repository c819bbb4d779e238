"""A read is guarded by try."""
from lcel.graph import StateGraph, START
from typing import TypedDict

class S(TypedDict):
    q: str
    a: str
    n: int
def x(state):
    try:
        who = state["user"]
    except KeyError:
        who = "anon"
    return {**state, "a": who}
StateGraph(S).add_node(x).add_edge(START, "x").compile().invoke({"q": "a"})
