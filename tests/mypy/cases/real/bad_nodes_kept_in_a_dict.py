"""Nodes from factories are kept in a dict and added in a loop, and one reads a key that was renamed."""

import operator
from typing import Annotated, TypedDict

from langgraph.graph import START, StateGraph


class Desk(TypedDict, total=False):
    symbol: str
    notes: Annotated[list[str], operator.add]


def make_news(source):
    def news(state):
        return {"notes": [f"{source} on {state['company']}"]}  # E

    return news


def build(chosen):
    nodes = {}
    if "news" in chosen:
        nodes["news"] = make_news("wire")  # E
    graph = StateGraph(Desk)
    for name, node in nodes.items():
        graph.add_node(f"{name} analyst", node)  # E
        graph.add_edge(START, f"{name} analyst")
    return graph.compile()


print(build(["news"]).invoke({"symbol": "ACME"}))
