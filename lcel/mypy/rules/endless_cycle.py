"""Plain edges form a cycle, so the graph runs until its recursion limit.

A plain edge is always taken, also beside a router. It is not reported if a node of the cycle may
pause, raise or leave for the parent graph, or if the module sets a breakpoint or leaves a stream
early.

Bad:

    from typing import TypedDict

    from langgraph.graph import START, StateGraph

    class State(TypedDict):
        text: str

    builder = StateGraph(State)
    builder.add_node("write", lambda state: {"text": "A draft"})
    builder.add_node("review", lambda state: {"text": state["text"] + ", reviewed"})
    builder.add_edge(START, "write")
    builder.add_edge("write", "review")
    builder.add_edge("review", "write")
    builder.compile().invoke({"text": ""}, {"recursion_limit": 10})

Good:

    from typing import TypedDict

    from langgraph.graph import END, START, StateGraph

    class State(TypedDict):
        text: str

    builder = StateGraph(State)
    builder.add_node("write", lambda state: {"text": "A draft"})
    builder.add_node("review", lambda state: {"text": state["text"] + ", reviewed"})
    builder.add_edge(START, "write")
    builder.add_edge("write", "review")
    builder.add_conditional_edges("review", lambda state: END if state["text"] else "write")
    builder.compile().invoke({"text": ""}, {"recursion_limit": 10})
"""

from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

from lcel.mypy.facts.flow import Flow
from lcel.mypy.facts.records import Graph, Problem

RAISES = ("GraphRecursionError",)


def check(graph: Graph) -> Iterator[Problem]:
    flow = Flow(graph)
    cycle = _cycle(flow)
    if not cycle or graph.has_brakes or any(_may_leave(flow, name) for name in cycle):
        return
    links = {*pairwise(cycle)}
    edges = [each for each in graph.edges if (each.sources[0].name, each.target.name) in links]
    reason = "a plain edge is always taken, also beside a router"
    remedy = "replace one with a conditional edge"
    route = " -> ".join(cycle)
    yield Problem(edges[-1].where, f"the edges {route} never end, since {reason}; {remedy}")


def _cycle(flow: Flow) -> list[str]:
    try:
        TopologicalSorter(flow.always).prepare()
    except CycleError as error:
        # The sorter takes the edges for dependencies, and so lists the cycle backwards.
        return [*reversed(error.args[1])]
    return []


def _may_leave(flow: Flow, name: str) -> bool:
    node = flow.node(name)
    if node is None or node.step.effects is None:
        # A step that cannot be seen may do anything, but a `ToolNode` only answers.
        return node is None or node.step.tools is None
    return any(way.leaves for way in node.step.exits) or node.step.effects.may_stop()
