"""Without a path map, a router gives names."""

import operator
from typing import Annotated, Literal, TypedDict


from lcel.graph import END, START, StateGraph


class State(TypedDict):
    n: int
    log: Annotated[list[str], operator.add]


def route(state: State) -> Literal["down", "__end__"]:
    return "down" if state["n"] < 3 else END  # E


graph = StateGraph(State).add_node("up", lambda state: {"n": state["n"] + 1}).add_edge(START, "up")
graph.add_conditional_edges("up", route)
print(graph.compile().invoke({"n": 1, "log": []})["n"] + 1)
