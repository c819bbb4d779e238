"""A `Send` lacks a key that its node reads."""

import operator
from typing import Annotated, TypedDict

from lcel.graph import START, Send, StateGraph


class State(TypedDict):
    words: list[str]
    sizes: Annotated[list[int], operator.add]


class Job(TypedDict):
    word: str
    extra: int
    sizes: Annotated[list[int], operator.add]


def measure(job: Job) -> dict[str, list[int]]:
    return {"sizes": [len(job["word"])]}


def pad(job: Job) -> dict[str, list[int]]:
    return {"sizes": [job["extra"] if "extra" in job else 0]}


def to_measure(state: State) -> list[Send]:
    return [Send("measure", {"words": word, "place": 0}) for word in state["words"]]  # E


def to_pad(state: State) -> list[Send]:
    return [Send("pad", {"word": ""}), Send("measure", {**state, "word": ""})]


graph = StateGraph(State).add_node(measure).add_node(pad)
graph.add_conditional_edges(START, to_pad)
graph.add_conditional_edges(START, to_measure)
assert sum(graph.compile().invoke({"words": ["ab"], "sizes": []})["sizes"]) == 2
