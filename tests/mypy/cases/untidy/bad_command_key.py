"""A Command writes a wrong key."""
from lcel.graph import StateGraph, START, Command
from typing import TypedDict, Literal

class S(TypedDict):
    q: str
    a: str
    n: int
def x(s) -> Command[Literal["y"]]:
    return Command(goto="y", update={"answer": "x"})  # E
b = StateGraph(S)
b.add_node(x)
b.add_node("y", lambda s: {"n": len(s["a"])})
b.add_edge(START, "x")
b.compile().invoke({"q": "a"})
