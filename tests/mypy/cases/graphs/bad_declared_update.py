"""A TypedDict as the result of a node."""

import operator
from typing import Annotated, TypedDict


from lcel.graph import START, StateGraph


class State(TypedDict):
    n: int
    log: Annotated[list[str], operator.add]


class Update(TypedDict):
    total: int


def step(state: State) -> Update:
    return Update(total=1)  # E


graph = StateGraph(State).add_edge(START, "step")
graph.add_node("step", step)
print(graph.compile().invoke({"n": 1, "log": []})["n"] + 1)
