"""A reducer takes an item."""
from lcel.graph import StateGraph, START
from typing import Annotated
from pydantic import BaseModel

def push(old, new):
    return old + [new]
class S(BaseModel):
    log: Annotated[list[str], push] = []
    score: float = 0
def x(s):
    return {"log": "x", "score": len(s.model_dump())}
StateGraph(S).add_node(x).add_edge(START, "x").compile().invoke({})["log"]
