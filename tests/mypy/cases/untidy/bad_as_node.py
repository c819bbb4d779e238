"""update_state names no node."""
from lcel.graph import StateGraph, START, InMemorySaver
from typing import TypedDict

class S(TypedDict):
    q: str
    a: str
    n: int
g = StateGraph(S).add_node("review", lambda s: {"a": "x"}).add_edge(START, "review").compile(checkpointer=InMemorySaver(), interrupt_before=["review"])
cfg = {"configurable": {"thread_id": "1"}}
g.invoke({"q": "a"}, cfg)
g.update_state(cfg, {"a": "y"}, as_node="reveiw")  # E
