"""A plain cycle that a breakpoint stops."""
from lcel.graph import StateGraph, START, InMemorySaver
from typing import TypedDict

class S(TypedDict):
    q: str
    a: str
    n: int
b = StateGraph(S)
b.add_node("bot", lambda s: {"a": "1"})
b.add_node("human", lambda s: None)
b.add_edge(START, "bot")
b.add_edge("bot", "human")
b.add_edge("human", "bot")
b.compile(checkpointer=InMemorySaver()).invoke({"q": "a"}, {"configurable": {"thread_id": "1"}}, interrupt_before=["human"])
