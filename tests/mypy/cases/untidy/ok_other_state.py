"""Nodes name another class and the state is loose."""
from lcel.graph import StateGraph, START, MessagesState

class A(MessagesState):
    docs: list[str]
    n: int
def x(s: MessagesState) -> A:
    return {"messages": [("user", "hi"), {"role": "assistant", "content": "x"}], "docs": None}
def y(s: dict):
    s["n"] = 1
    return s
b = StateGraph(A)
b.add_node(x); b.add_node(y)
b.add_edge(START, "x"); b.add_edge("x", "y")
b.compile().invoke({"messages": []})["messages"][-1].content.upper()
