"""A node's annotation adds a channel."""
from lcel.graph import StateGraph
from typing import TypedDict

class S(TypedDict):
    q: str
    a: str
    n: int
class Private(TypedDict):
    secret: str
def one(s: S) -> Private:
    return {"secret": s["q"]}
def two(s: Private):
    return {"a": s["secret"]}
b = StateGraph(S)
b.add_sequence([one, two])
b.set_entry_point("one")
b.compile().invoke({"q": "a"})
