"""Names are not checked where some nodes cannot be seen, or come from a subgraph."""

import operator
from typing import Annotated, TypedDict


from lcel.graph import START, StateGraph


class State(TypedDict):
    n: int
    log: Annotated[list[str], operator.add]


class Inner(TypedDict):
    n: int
    scratch: int


def extend(graph: StateGraph[State]) -> None:
    inner = StateGraph(Inner).add_node("x", lambda state: {"scratch": 1}).add_edge(START, "x")
    graph.add_node("hidden", inner.compile())


graph = StateGraph(State).add_edge(START, "hidden").add_edge("hidden", "last")
extend(graph)
graph.add_node("last", lambda state: "done")  # E
print(graph.compile().invoke({"n": 1, "log": []})["n"] + 1)
