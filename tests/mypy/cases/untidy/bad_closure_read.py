"""A node from a factory reads a wrong key."""
from lcel import RunnableLambda
from lcel.llm import AIMessage
from lcel.graph import StateGraph, START
from typing import TypedDict

class S(TypedDict):
    q: str
    a: str
    n: int
def make(llm):
    def node(state):
        return {"a": llm.invoke(state["query"]).content}  # E
    return node
graph = StateGraph(S)
graph.add_node("x", make(RunnableLambda(lambda _: AIMessage("x"))))  # E
graph.add_edge(START, "x")
graph = graph.compile()
graph.invoke({"q": "a"})
