"""The output schema hides a key."""
from lcel.graph import StateGraph, START
from typing import TypedDict

class S(TypedDict):
    q: str
    a: str
    n: int
class Out(TypedDict):
    a: str
g = StateGraph(S, output_schema=Out).add_node("x", lambda s: {"a": "1", "n": 1}).add_edge(START, "x").compile()
print(g.invoke({"q": "a"})["n"])  # E
