"""The thread id is added later."""
from lcel.graph import StateGraph, START, InMemorySaver
from typing import TypedDict

class S(TypedDict):
    q: str
    a: str
    n: int
g = StateGraph(S).add_node("a", lambda s: {"a": "x"}).add_edge(START, "a").compile(checkpointer=InMemorySaver())
config = {"configurable": {}}
config["configurable"]["thread_id"] = "1"
g.invoke({"q": "a"}, config)
