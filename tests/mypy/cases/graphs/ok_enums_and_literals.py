from enum import StrEnum
from typing import Literal, TypedDict

from lcel.graph import START, StateGraph


class Node(StrEnum):
    SORT = "first"
    FILE = "second"


class State(TypedDict):
    text: str
    kind: Literal["a", "b"]


def route(state: State) -> Literal[Node.FILE]:
    return Node.FILE


graph = StateGraph(State).add_node(Node.SORT, lambda state: {"kind": state["text"].strip()})
graph.add_node(Node.FILE, lambda state: {}).add_edge(START, "first")
graph.add_conditional_edges(Node.SORT, route).compile().invoke({"text": "a"})
