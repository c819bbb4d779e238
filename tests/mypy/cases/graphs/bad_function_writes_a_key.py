"""A loose annotation does not hide what a function returns."""

import operator
from typing import Annotated, Any, TypedDict


from lcel.graph import START, StateGraph


class State(TypedDict):
    n: int
    log: Annotated[list[str], operator.add]


def step(state: State) -> dict[str, Any]:
    if state["n"] > 5:
        return {}
    return {"n": 2, "logs": ["up"]}  # E


graph = StateGraph(State).add_edge(START, "step")
graph.add_node(step)
print(graph.compile().invoke({"n": 1, "log": []})["n"] + 1)
