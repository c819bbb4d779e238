"""A lambda's update has the state's keys."""

import operator
from typing import Annotated, TypedDict


from lcel.graph import START, StateGraph


class State(TypedDict):
    n: int
    log: Annotated[list[str], operator.add]


graph = StateGraph(State).add_edge(START, "up")
graph.add_node("up", lambda state: {"nn": state["n"] + 1})  # E
print(graph.compile().invoke({"n": 1, "log": []})["n"] + 1)
