"""A breakpoint names no node."""
from lcel.llm import tool
from lcel.graph import StateGraph, START, InMemorySaver
from typing import TypedDict

class S(TypedDict):
    q: str
    a: str
    n: int
StateGraph(S).add_node("tools", lambda s: {"a": "x"}).add_edge(START, "tools").compile(checkpointer=InMemorySaver(), interrupt_before=["tool"])  # E
