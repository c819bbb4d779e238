"""The context is missing."""
from lcel.graph import StateGraph, START, Runtime
from typing import TypedDict
from dataclasses import dataclass

class S(TypedDict):
    q: str
    a: str
    n: int
@dataclass
class Ctx:
    user: str
def x(s, runtime: Runtime[Ctx]):
    return {"a": runtime.context.user}
g = StateGraph(S, context_schema=Ctx).add_node(x).add_edge(START, "x").compile()
g.invoke({"q": "a"})  # E
