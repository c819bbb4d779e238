"""A lambda's update has the state's keys."""

import operator
from typing import Annotated, TypedDict


from lcel.graph import START, StateGraph


class State(TypedDict):
    n: int
    log: Annotated[list[str], operator.add]


graph = StateGraph(State).add_edge(START, "up")
graph.add_node("up", lambda state: {"n": state["n"] + 1})
print(graph.compile().invoke({"n": 1, "log": []})["n"] + 1)
