"""A graph is compiled with no edge from `START`.

Nothing then says which node runs first.

Bad:

    from typing import TypedDict

    from langgraph.graph import StateGraph

    class State(TypedDict):
        text: str

    builder = StateGraph(State)
    builder.add_node("write", lambda state: {"text": "A draft"})
    builder.add_node("review", lambda state: {"text": state["text"] + ", reviewed"})
    builder.add_edge("write", "review")
    builder.compile()

Good:

    from typing import TypedDict

    from langgraph.graph import START, StateGraph

    class State(TypedDict):
        text: str

    builder = StateGraph(State)
    builder.add_node("write", lambda state: {"text": "A draft"})
    builder.add_node("review", lambda state: {"text": state["text"] + ", reviewed"})
    builder.add_edge("write", "review")
    builder.add_edge(START, "write")
    builder.compile()
"""

from collections.abc import Iterator

from lcel.mypy.algebra.names import START
from lcel.mypy.facts.records import Graph, Problem

RAISES = ("ValueError",)


def check(graph: Graph) -> Iterator[Problem]:
    if graph.obstacle or graph.agent:
        return
    sources = {source.name for edge in graph.edges for source in edge.sources}
    sources |= {router.source.name for router in graph.routers}
    # None is a name that is computed, and so may be `START`.
    if not sources & {START, None}:
        for compilation in graph.compilations:
            remedy = "write add_edge(START, ...)"
            yield Problem(compilation.where, f"the graph has no edge from START; {remedy}")
