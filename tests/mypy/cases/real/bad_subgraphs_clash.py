"""Two subgraphs run at once, and each hands back a shared key that has no reducer."""

import operator
from typing import Annotated, TypedDict

from langgraph.graph import START, StateGraph


class Poll(TypedDict):
    question: str
    votes: Annotated[list[str], operator.add]


def voter(choice):
    inner = StateGraph(Poll)
    inner.add_node("vote", lambda state: {"votes": [choice]})
    inner.add_edge(START, "vote")
    return inner.compile()


outer = StateGraph(Poll)
outer.add_node("left", voter("yes"))  # E
outer.add_node("right", voter("no"))  # E
outer.add_edge(START, "left")  # E
outer.add_edge(START, "right")  # E
print(outer.compile().invoke({"question": "Tea?", "votes": []}))
