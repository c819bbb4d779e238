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


class ThreeMethods:
    """A saver that does no more than the protocol asks: it refuses only a taken position."""

    def __init__(self):
        self.rows = {}

    def append(self, thread_id, namespace, position, record):
        return self.rows.setdefault((thread_id, namespace, position), record) is record

    def records(self, thread_id, namespace):
        rows = sorted(self.rows.copy().items(), reverse=True)
        return [record for key, record in rows if key[:2] == (thread_id, namespace)]

    def delete_thread(self, thread_id):
        self.rows = {key: record for key, record in self.rows.items() if key[0] != thread_id}


class Elsewhere:
    """The records of `saver` without its holds, as on another machine with a saver of one's own."""

    def __init__(self, saver):
        self.append, self.records = saver.append, saver.records
        self.delete_thread = saver.delete_thread
