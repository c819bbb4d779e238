"""An early return on no context."""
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
    try:
        u = runtime.context.user
    except AttributeError:
        u = "anon"
    return {"a": u}
StateGraph(S, context_schema=Ctx).add_node(x).add_edge(START, "x").compile().invoke({"q": "a"})
