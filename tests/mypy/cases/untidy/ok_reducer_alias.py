"""A reducer behind an alias, in a base class."""
from lcel.graph import StateGraph, START
from typing import TypedDict, Annotated, NotRequired
from operator import add

Log = Annotated[list[str], add]
class Base(TypedDict):
    log: Log
class S(Base):
    q: NotRequired[str]
b = StateGraph(S)
b.add_node("x", lambda s: {"log": ["x"]})
b.add_node("y", lambda s: {"log": ["y"], "q": None})
b.add_edge(START, "x")
b.add_edge(START, "y")
b.compile().invoke({"log": []})
