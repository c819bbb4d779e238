"""An endless graph is streamed and left."""
from lcel.graph import StateGraph, START
from typing import TypedDict

class S(TypedDict):
    q: str
    a: str
    n: int
b = StateGraph(S)
b.add_node("tick", lambda s: {"n": s["n"] + 1})
b.add_edge(START, "tick")
b.add_edge("tick", "tick")
for v in b.compile().stream({"n": 0}, stream_mode="values"):
    if v["n"] > 3:
        break
