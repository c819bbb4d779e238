"""What is added to a list is a list."""

import operator
from typing import Annotated, TypedDict


from lcel.graph import START, StateGraph


class State(TypedDict):
    n: int
    log: Annotated[list[str], operator.add]


graph = StateGraph(State).add_edge(START, "say")
graph.add_node("say", lambda state: {"log": "hi"})  # E
print(graph.compile().invoke({"n": 1, "log": []})["n"] + 1)
