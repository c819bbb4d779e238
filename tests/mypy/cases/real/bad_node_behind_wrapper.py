"""An async node is run through a wrapper, and it writes a key that the state lacks."""

import asyncio
from typing import TypedDict

from langgraph.graph import START, StateGraph


class Scan(TypedDict, total=False):
    text: str
    found: list[str]


def blocking(node):
    def run(state):
        return asyncio.run(node(state))

    return run


async def detect(state: Scan):
    return {"patterns": state["text"].split()}  # E


builder = StateGraph(Scan)
builder.add_node("detect", blocking(detect))  # E
builder.add_edge(START, "detect")
assert builder.compile().invoke({"text": "a b"})["found"] == ["a", "b"]
