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

from lcel.mypy.facts.records import GAP, Graph, Problem

RAISES = ("TypeError", "ValueError", "KeyError", "InvalidUpdateError")


def check(graph: Graph) -> Iterator[Problem]:
    for router in graph.routers:
        step = router.step
        may_map_none = any(GAP in key for key in router.paths or ())
        for way in step.exits:
            # A chain of conditions may well cover every case, and never reach the end.
            if way.is_implicit and len(step.exits) > 1:
                continue
            kind = way.value.kind
            if (
                kind in ("dict", "message")
                or way.is_command
                or (kind == "none" and not may_map_none)
            ):
                problem = f'gives "{way.value}", but a router gives the name of a node'
                yield Problem(way.where, f"{step.label} {problem}", step.where)
