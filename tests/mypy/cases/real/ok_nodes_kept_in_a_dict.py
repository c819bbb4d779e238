"""Nodes from factories are kept in a dict; another dict's function is no node."""

import operator
from typing import Annotated, TypedDict

from langgraph.graph import START, StateGraph


class Desk(TypedDict, total=False):
    symbol: str
    notes: Annotated[list[str], operator.add]


def make_news(source):
    def news(state):
        return {"notes": [f"{source} on {state['symbol']}"]}

    return news


def label(row):
    return row["company"]


def build(chosen):
    nodes = {}
    if "news" in chosen:
        nodes["news"] = make_news("wire")
    labels = {"news": label}
    graph = StateGraph(Desk)
    for name, node in nodes.items():
        print(labels[name]({"company": "Acme"}))
        graph.add_node(f"{name} analyst", node)
        graph.add_edge(START, f"{name} analyst")
    return graph.compile()


print(build(["news"]).invoke({"symbol": "ACME"}))
