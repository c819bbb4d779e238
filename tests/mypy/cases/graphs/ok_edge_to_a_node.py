"""An edge may come before its node."""

import operator
from typing import Annotated, TypedDict


from lcel.graph import CompiledStateGraph, StateGraph


class State(TypedDict):
    n: int
    log: Annotated[list[str], operator.add]


def double(state: State) -> dict[str, int]:
    return {"n": 2 * state["n"]}


def build() -> CompiledStateGraph[State]:
    graph = StateGraph(State)
    graph.set_entry_point("up")
    graph.add_edge("up", "double")
    graph.add_node("up", lambda state: {"n": state["n"] + 1})
    graph.add_node(double)
    return graph.compile()


print(build().invoke({"n": 1})["log"])
