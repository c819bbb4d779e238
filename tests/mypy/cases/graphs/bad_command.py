"""A command's update is a write, and its goto an edge."""

import operator
from typing import Annotated, Literal, TypedDict


from lcel.graph import START, Command, Runtime, StateGraph


class State(TypedDict):
    n: int
    log: Annotated[list[str], operator.add]


def triage(state: State, runtime: Runtime[None]) -> Command[Literal["up"]]:
    return Command(update={"note": ["seen"]}, goto="up")  # E


graph = StateGraph(State).add_node("up", lambda state: {"n": 2}).add_edge(START, "triage")
graph.add_node(triage)
print(graph.compile().invoke({"n": 1, "log": []})["n"] + 1)
