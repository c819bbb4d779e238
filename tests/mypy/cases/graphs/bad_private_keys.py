"""Two nodes share a key that is not in the state."""

import operator
from typing import Annotated, TypedDict


from lcel.graph import START, StateGraph


class State(TypedDict):
    n: int
    log: Annotated[list[str], operator.add]


class Scratch(TypedDict):
    square: int


def first(state: State) -> Scratch:
    return {"square": state["n"] ** 2}


def second(state: Scratch) -> dict[str, int]:
    return {"m": state["square"]}  # E


graph = StateGraph(State).add_edge(START, "first")
graph.add_sequence([first, second])
print(graph.compile().invoke({"n": 1, "log": []})["n"] + 1)
