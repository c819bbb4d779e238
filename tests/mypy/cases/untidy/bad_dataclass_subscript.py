"""A dataclass state is subscripted."""
from lcel.graph import StateGraph, START
from dataclasses import dataclass

@dataclass
class S:
    query: str
def x(state):
    return {"query": state["query"]}  # E
StateGraph(S).add_node(x).add_edge(START, "x").compile().invoke({"query": "a"})  # E
