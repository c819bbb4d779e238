"""There is no checkpointer to read."""
from lcel.graph import StateGraph, START
from typing import TypedDict

class S(TypedDict):
    q: str
    a: str
    n: int
g = StateGraph(S).add_node("x", lambda s: {"a": "x"}).add_edge(START, "x").compile()
g.get_state({"configurable": {"thread_id": "1"}})  # E
