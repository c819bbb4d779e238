"""A router gives an answer that its path map lacks.

A router that serves several edges need only have each answer in one of their maps. If it is a
closure, or also serves another graph, only a near miss is reported.

Bad:

    from typing import TypedDict

    from langgraph.graph import START, StateGraph

    class State(TypedDict):
        text: str

    def choose(state):
        return "web" if "today" in state["text"] else "archive"

    builder = StateGraph(State)
    builder.add_node("web", lambda state: {})
    builder.add_node("archive", lambda state: {})
    builder.add_conditional_edges(START, choose, {"web": "web", "files": "archive"})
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
    builder.add_conditional_edges(START, choose, {"web": "web", "archive": "archive"})
    builder.compile().invoke({"text": "Old news"})
"""

from collections import defaultdict
from collections.abc import Iterator

from lcel.mypy.algebra.names import GAP
from lcel.mypy.algebra.phrases import is_a_near_miss, lacking
from lcel.mypy.facts.flow import answers
from lcel.mypy.facts.records import Graph, Problem, Where

RAISES = ("KeyError", "ValueError")


def check(graph: Graph) -> Iterator[Problem]:
    # For each place where an answer is written, what the routers that share it can be told.
    understood: dict[Where, set[str]] = defaultdict(set)
    for router in graph.routers:
        for answer in answers(router):
            understood[answer.where] |= {*(router.paths or [GAP])}
    for router in graph.routers:
        paths = router.paths
        if not paths:
            continue
        for answer in answers(router):
            name = answer.name
            known = understood[answer.where]
            # An empty text only holds a place, until a branch sets the real answer.
            if answer.payload or not name or name in known:
                continue
            # With no path map, or with a key that is computed, any answer may do.
            if any(GAP in each for each in known):
                continue
            may_be_ruled_out = router.has_settings or router.is_shared
            if not may_be_ruled_out or is_a_near_miss(name, known):
                have = lacking(name, paths)
                message = f'{router.step.label} gives "{name}", but its path map has {have}'
                yield Problem(answer.where, message, router.step.where)
