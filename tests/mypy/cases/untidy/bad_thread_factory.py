"""A factory's graph gets no thread id."""
import asyncio
from lcel.graph import StateGraph, START, InMemorySaver
from typing import TypedDict

class S(TypedDict):
    q: str
    a: str
    n: int
def build():
    b = StateGraph(S)
    b.add_node("x", lambda s: {"a": "x"})
    b.add_edge(START, "x")
    return b.compile(checkpointer=InMemorySaver())
async def main():
    app = build()
    await app.ainvoke({"q": "a"})  # E
asyncio.run(main())
