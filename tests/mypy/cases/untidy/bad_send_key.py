"""A Send lacks a key."""
from lcel.graph import StateGraph, START, Send
from typing import TypedDict, Annotated
from operator import add

class S(TypedDict):
    topics: list[str]
    out: Annotated[list, add]
def work(state):
    return {"out": [state["topic"]]}  # E
def fan(state):
    return [Send("work", {"subject": t}) for t in state["topics"]]  # E
b = StateGraph(S)
b.add_node(work)  # E
b.add_conditional_edges(START, fan, ["work"])  # E
b.compile().invoke({"topics": ["a"]})
