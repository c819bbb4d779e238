"""A router returns something that names no node: a dict, a message, or nothing.

A router only chooses. What it returns is never written to the state.

Bad:

    from typing import TypedDict

    from langgraph.graph import START, StateGraph

    class State(TypedDict):
        text: str

    def choose(state):
        return {"next": "web" if "today" in state["text"] else "archive"}

    builder = StateGraph(State)
    builder.add_node("web", lambda state: {})
    builder.add_node("archive", lambda state: {})
    builder.add_conditional_edges(START, choose, ["web", "archive"])
    builder.compile().invoke({"text": "Old news"})

Good:

    from typing import TypedDict

    from langgraph.graph import START, StateGraph

    class State(TypedDict):
        text: str

    def choose(state):
        return "web" if "today" in state["text"] else "archive"

    builder = StateGraph(State)
    builder.add_node("web", lambda state: {})
    builder.add_node("archive", lambda state: {})
    builder.add_conditional_edges(START, choose, ["web", "archive"])
    builder.compile().invoke({"text": "Old news"})
"""

from collections.abc import Iterator

from lcel.mypy.algebra.names import GAP
from lcel.mypy.facts.records import Exit, Graph, Problem, Router

RAISES = ("TypeError", "ValueError", "KeyError", "InvalidUpdateError")


def check(graph: Graph) -> Iterator[Problem]:
    for router in graph.routers:
        step = router.step
        for way in step.exits:
            # A chain of conditions may well cover every case, and never reach the end.
            if way.is_implicit and len(step.exits) > 1:
                continue
            if _is_no_route(router, way):
                problem = f'gives "{way.value}", but a router gives the name of a node'
                yield Problem(way.where, f"{step.label} {problem}", step.where)


def _is_no_route(router: Router, way: Exit) -> bool:
    if way.value.kind in ("none", "number"):
        return not any(GAP in key for key in router.paths or ())  # A path map may have any keys.
    return way.is_command or way.value.kind in ("dict", "message")
