"""A node's odd key never reaches the graph, since its wrapper renames it."""

import asyncio
from typing import TypedDict

from langgraph.graph import START, StateGraph


class Scan(TypedDict, total=False):
    text: str
    found: list[str]


def blocking(node):
    def run(state):
        return {"found": asyncio.run(node(state))["patterns"]}

    return run


async def detect(state: Scan):
    return {"patterns": state["text"].split()}


builder = StateGraph(Scan)
builder.add_node("detect", blocking(detect))
builder.add_edge(START, "detect")
assert builder.compile().invoke({"text": "a b"})["found"] == ["a", "b"]
