"""A subgraph inherits its thread and jumps to the parent."""
from lcel.graph import StateGraph, START, Command, InMemorySaver
from typing import TypedDict

class S(TypedDict):
    q: str
    a: str
    n: int
def leave(s):
    return Command(goto="after", update={"a": "x"}, graph=Command.PARENT)
sub = StateGraph(S).add_node(leave).add_edge(START, "leave").compile()
b = StateGraph(S)
b.add_node("sub", sub)
b.add_node("after", lambda s: {"n": 1})
b.add_edge(START, "sub")
b.compile(checkpointer=InMemorySaver()).invoke({"q": "a"}, {"configurable": {"thread_id": "1"}})
