"""The node is async only in async mode."""
import asyncio
from lcel import RunnableLambda
from lcel.graph import StateGraph, START
from typing import TypedDict

class S(TypedDict):
    q: str
    a: str
    n: int
async def ax(s):
    return {"a": "x"}
def sx(s):
    return {"a": "x"}
def build(use_async):
    b = StateGraph(S)
    if use_async:
        b.add_node("x", ax)
    else:
        b.add_node("x", sx)
    b.add_edge(START, "x")
    return b.compile()
build(False).invoke({"q": "a"})
asyncio.run(build(True).ainvoke({"q": "a"}))
RunnableLambda(sx, afunc=ax).invoke({})
