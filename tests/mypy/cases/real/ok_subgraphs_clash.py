"""Two subgraphs run at once, and their output schemas leave the shared key out."""

import operator
from typing import Annotated, TypedDict

from langgraph.graph import START, StateGraph


class Poll(TypedDict):
    question: str
    votes: Annotated[list[str], operator.add]


class Votes(TypedDict):
    votes: Annotated[list[str], operator.add]


def voter(choice):
    inner = StateGraph(Poll, output_schema=Votes)
    inner.add_node("vote", lambda state: {"votes": [choice]})
    inner.add_edge(START, "vote")
    return inner.compile()


outer = StateGraph(Poll)
outer.add_node("left", voter("yes"))
outer.add_node("right", voter("no"))
outer.add_edge(START, "left")
outer.add_edge(START, "right")
print(outer.compile().invoke({"question": "Tea?", "votes": []}))
