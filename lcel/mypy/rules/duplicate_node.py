"""Two nodes of a graph have one name.

A function that is added without a name gives the node its own.

Bad:

    from typing import TypedDict

    from langgraph.graph import START, StateGraph

    class State(TypedDict):
        text: str

    builder = StateGraph(State)
    builder.add_node("write", lambda state: {"text": "A draft"})
    builder.add_node("write", lambda state: {"text": state["text"] + ", reviewed"})
    builder.add_edge(START, "write")

Good:

    from typing import TypedDict

    from langgraph.graph import START, StateGraph

    class State(TypedDict):
        text: str

    builder = StateGraph(State)
    builder.add_node("write", lambda state: {"text": "A draft"})
    builder.add_node("review", lambda state: {"text": state["text"] + ", reviewed"})
    builder.add_edge(START, "write").add_edge("write", "review")
"""

from collections.abc import Iterator

from lcel.mypy.algebra.names import GAP
from lcel.mypy.facts.records import Graph, Problem

RAISES = ("ValueError",)


def check(graph: Graph) -> Iterator[Problem]:
    taken = set()
    for node in graph.nodes:
        # The two arms of an `if` may each add a node of one name.
        if not node.is_sure or GAP in node.name:
            continue
        if node.name in taken:
            yield Problem(node.where, f'the graph has a node "{node.name}" already')
        taken.add(node.name)
