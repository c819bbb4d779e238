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


class Box(TypedDict):
    held: object


def in_a_row(schema, *nodes, context_schema=None, **options):
    """A compiled graph whose nodes are "step0", "step1" and so on."""
    graph = StateGraph(schema, context_schema=context_schema).add_edge(START, "step0")
    return graph.add_sequence([(f"step{n}", each) for n, each in enumerate(nodes)]).compile(
        **options
    )
