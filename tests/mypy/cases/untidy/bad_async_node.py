"""An async method is a node under invoke."""
from lcel.graph import StateGraph, START
from typing import TypedDict

class S(TypedDict):
    q: str
    a: str
    n: int
class A:
    def __init__(self):
        self.g = StateGraph(S).add_node("x", self.x).add_edge(START, "x").compile()
    async def x(self, s):
        return {"a": "1"}
    def run(self):
        return self.g.invoke({"q": "a"})  # E
A().run()
