"""A router reads the state too."""

import operator
from typing import Annotated, TypedDict


from lcel.graph import END, START, StateGraph


class State(TypedDict):
    n: int
    log: Annotated[list[str], operator.add]


class Other(TypedDict):
    done: bool


def route(state: Other) -> str:
    return END if state["done"] else "up"  # E


graph = StateGraph(State).add_node("up", lambda state: {"n": 1}).add_edge(START, "up")
graph.add_conditional_edges("up", route)
print(graph.compile().invoke({"n": 1, "log": []})["n"] + 1)
