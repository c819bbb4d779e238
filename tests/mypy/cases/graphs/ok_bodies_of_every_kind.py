"""What a node returns is read before mypy has checked its body."""

import asyncio
from typing import Any, TypedDict

from lcel.graph import START, StateGraph


class State(TypedDict):
    n: int | None
    text: str


async def counted(state: State) -> dict[str, Any]:
    parts = "".join(str(each) for each in range(2)) or "none"
    given = state["text"]
    if state["n"] is not None and (n := state["n"]):
        return {"n": await asyncio.sleep(0, n), "text": given or parts}
    return {"text": given and SUFFIX}


graph = StateGraph(State).add_node(counted).add_edge(START, "counted")
SUFFIX = "!"
print(asyncio.run(graph.compile().ainvoke({"n": 1, "text": "a"}))["text"].upper())
