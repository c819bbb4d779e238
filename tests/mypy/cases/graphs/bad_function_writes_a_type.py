"""A write has the type of its key."""

import asyncio
import operator
from typing import Annotated, TypedDict


from lcel.graph import START, StateGraph


class State(TypedDict):
    n: int
    log: Annotated[list[str], operator.add]


async def step(state: State) -> dict[str, object]:
    return {"n": str(state["n"])}  # E


graph = StateGraph(State).add_edge(START, "step")
graph.add_node(step)
print(asyncio.run(graph.compile().ainvoke({"n": 1}))["n"] + 1)
