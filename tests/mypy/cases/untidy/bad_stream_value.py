"""A streamed value lacks the key."""
from lcel.graph import StateGraph, START
from typing import TypedDict

class S(TypedDict):
    q: str
    a: str
    n: int
g = StateGraph(S).add_node("x", lambda s: {"a": "1"}).add_edge(START, "x").compile()
for v in g.stream({"q": "a"}, stream_mode="values"):
    print(v["answer"])  # E
