"""A builder is wired and never used, and an earlier one is compiled again in its place.

The line has most likely been copied. Nor does it help to add to a builder after it is compiled.

Bad:

    from typing import TypedDict

    from langgraph.graph import START, StateGraph

    class State(TypedDict):
        by: str

    research = StateGraph(State).add_node("search", lambda state: {"by": "search"})
    researcher = research.add_edge(START, "search").compile()

    writing = StateGraph(State).add_node("write", lambda state: {"by": "write"})
    writing.add_edge(START, "write")
    writer = research.compile()
    assert writer.invoke({"by": ""})["by"] == "write"

Good:

    from typing import TypedDict

    from langgraph.graph import START, StateGraph

    class State(TypedDict):
        by: str

    research = StateGraph(State).add_node("search", lambda state: {"by": "search"})
    researcher = research.add_edge(START, "search").compile()

    writing = StateGraph(State).add_node("write", lambda state: {"by": "write"})
    writing.add_edge(START, "write")
    writer = writing.compile()
    assert writer.invoke({"by": ""})["by"] == "write"
"""

from collections.abc import Iterator

from lcel.mypy.facts.records import Graph, Problem


def check(graph: Graph) -> Iterator[Problem]:
    for call in graph.late_additions[:1]:
        yield Problem(call, "the builder is compiled already, so this changes nothing")
    if graph.passed_over_at:
        unused = f"the one of line {graph.where.line} is never used"
        yield Problem(graph.passed_over_at, f"this compiles an earlier builder again, and {unused}")
