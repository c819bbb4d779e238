"""The values of a path map are nodes, and its keys are not."""

import operator
from typing import Annotated, TypedDict


from lcel.graph import END, START, StateGraph


class State(TypedDict):
    n: int
    log: Annotated[list[str], operator.add]


graph = StateGraph(State).add_node("up", lambda state: {"n": state["n"] + 1}).add_edge(START, "up")
graph.add_conditional_edges("up", lambda s: "more" if s["n"] < 3 else "stop", {"more": "upp", "stop": END})  # E
print(graph.compile().invoke({"n": 1, "log": []})["n"] + 1)
