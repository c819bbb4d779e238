"""A state may be a class."""

from dataclasses import dataclass


from lcel.graph import START, StateGraph


@dataclass
class State:
    n: int = 0


graph = StateGraph(State).add_edge(START, "up")
graph.add_node("up", lambda state: {"n": state.n + 1})
print(graph.compile().invoke(State(1))["n"])
