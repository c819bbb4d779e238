"""A node that is sent to has an input of its own."""

import operator
from typing import Annotated, TypedDict


from lcel.graph import START, Send, StateGraph


class State(TypedDict):
    n: int
    log: Annotated[list[str], operator.add]


class Job(TypedDict):
    item: int


def work(job: Job) -> dict[str, list[str]]:
    return {"log": [str(job["item"])]}


def spread(state: State) -> list[Send]:
    return [Send("work", {"item": 0}), Send("worker", {"item": 1})]  # E


graph = StateGraph(State).add_node(work)
graph.add_conditional_edges(START, spread)
print(graph.compile().invoke({"n": 1, "log": []})["n"] + 1)
