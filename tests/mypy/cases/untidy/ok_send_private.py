"""Send carries its own keys."""
from lcel.graph import StateGraph, START, Send
from typing import TypedDict, Annotated
from operator import add

class S(TypedDict):
    topics: list[str]
    out: Annotated[list, add]
def work(state):
    return {"out": [state["topic"]]}
def fan(state):
    return [Send("work", {"topic": t}) for t in state["topics"]]
b = StateGraph(S)
b.add_node(work)
b.add_conditional_edges(START, fan, ["work"])
b.compile().invoke({"topics": ["a", "b"]})
