import operator
from typing import Annotated, TypedDict

from lcel.graph import START, StateGraph, interrupt

ONE = {"configurable": {"thread_id": "one"}}


class State(TypedDict):
    log: Annotated[list[str], operator.add]


def says(word):
    return lambda state: {"log": [word]}


def asks(*questions):
    return lambda state: {"log": [interrupt(each) for each in questions]}


def line(schema=State, /, **nodes):
    return StateGraph(schema).add_sequence([*nodes.items()]).add_edge(START, next(iter(nodes)))
