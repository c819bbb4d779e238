"""Another class has a reducer for that key."""
from lcel.graph import StateGraph, START
from typing import TypedDict, Annotated
from operator import add

class Worker(TypedDict):
    out: Annotated[list, add]
class S(TypedDict):
    out: list
b = StateGraph(S)
b.add_node("x", lambda s: {"out": [1]})  # E
b.add_node("y", lambda s: {"out": [2]})  # E
b.add_edge(START, "x")  # E
b.add_edge(START, "y")  # E
b.compile().invoke({"out": []})  # E

