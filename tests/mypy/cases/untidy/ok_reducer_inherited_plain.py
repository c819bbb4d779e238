"""A shadowed state name."""
from lcel.graph import StateGraph, START
from typing import TypedDict, Annotated
from operator import add

class Other(TypedDict):
    out: list
S = TypedDict("S", {"out": Annotated[list, add]})
b = StateGraph(S)
b.add_node("x", lambda s: {"out": [1]})
b.add_node("y", lambda s: {"out": [2]})
b.add_edge(START, "x")
b.add_edge(START, "y")
b.compile().invoke({"out": []})
