"""A node leaves by sys.exit."""
from lcel.graph import StateGraph, START
from typing import TypedDict

import sys
class S(TypedDict):
    q: str
    a: str
    n: int
def human(s):
    if s["n"] > 2:
        sys.exit(0)
    return {"n": s["n"] + 1}
b = StateGraph(S)
b.add_node(human)
b.add_edge(START, "human")
b.add_edge("human", "human")
try:
    b.compile().invoke({"n": 0})
except SystemExit:
    pass
