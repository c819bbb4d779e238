"""A pydantic state lacks the attribute."""
from lcel.graph import StateGraph, START
from pydantic import BaseModel

class S(BaseModel):
    query: str
def x(state):
    return {"query": state.qeury}  # E
StateGraph(S).add_node(x).add_edge(START, "x").compile().invoke({"query": "a"})  # E
