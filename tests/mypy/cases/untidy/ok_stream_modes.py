"""Several modes are streamed."""
from lcel.graph import StateGraph, START
from typing import TypedDict

class S(TypedDict):
    q: str
    a: str
    n: int
g = StateGraph(S).add_node("x", lambda s: {"a": "1"}).add_edge(START, "x").compile()
for ev in g.stream({"q": "a"}, stream_mode="updates"):
    print(ev["x"]["a"])
for mode, ev in g.stream({"q": "a"}, stream_mode=["values", "updates"]):
    print(mode)
for ns, ev in g.stream({"q": "a"}, stream_mode="values", subgraphs=True):
    print(ev["q"])
out = g.invoke({"q": "a"})
out["elapsed"] = 1.0
if "__interrupt__" in out:
    print(out["__interrupt__"])
