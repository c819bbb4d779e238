"""One name holds two builders."""
from lcel.graph import StateGraph, START
from typing import TypedDict

class S(TypedDict):
    q: str
    a: str
    n: int
class T(TypedDict):
    z: int
builder = StateGraph(T)
builder.add_node("x", lambda s: {"z": 1})
builder.add_edge(START, "x")
inner = builder.compile()
builder = StateGraph(S)
builder.add_node("y", lambda s: {"n": inner.invoke({"z": 0})["z"], "a": s["q"]})
builder.add_edge(START, "y")
builder.compile().invoke({"q": "a"})
