"""A node may declare only some of the state's keys."""

import operator
from typing import Annotated, TypedDict


from lcel.graph import START, StateGraph


class State(TypedDict):
    n: int
    log: Annotated[list[str], operator.add]


class Part(TypedDict):
    text: int


def step(state: Part) -> None:
    print(state["text"])  # E


graph = StateGraph(State).add_edge(START, "step")
graph.add_node(step)
print(graph.compile().invoke({"n": 1, "log": []})["n"] + 1)
