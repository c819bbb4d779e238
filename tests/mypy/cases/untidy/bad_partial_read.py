"""A partial node reads a wrong key."""
from lcel import RunnableLambda
from lcel.llm import AIMessage
from lcel.graph import StateGraph, START
from typing import TypedDict
from functools import partial

class S(TypedDict):
    q: str
    a: str
    n: int
def node(state, llm):
    return {"a": llm.invoke(state["query"]).content}  # E
graph = StateGraph(S)
graph.add_node("x", partial(node, llm=RunnableLambda(lambda _: AIMessage("x"))))  # E
graph.add_edge(START, "x")
graph.compile().invoke({"q": "a"})
