"""Branches of different lengths meet at a node, so it runs once for each.

A node starts as soon as any edge leads to it. To wait for all the branches, give one edge the list
of their last nodes, or add the node with `defer=True`.

Bad:

    import operator
    from typing import Annotated, TypedDict

    from langgraph.graph import START, StateGraph

    class State(TypedDict):
        log: Annotated[list[str], operator.add]

    builder = StateGraph(State)
    builder.add_node("search", lambda state: {})
    builder.add_node("fetch", lambda state: {})
    builder.add_node("clean", lambda state: {})
    builder.add_node("send", lambda state: {"log": ["sent"]})
    builder.add_edge(START, "search").add_edge(START, "fetch").add_edge("fetch", "clean")
    builder.add_edge("search", "send").add_edge("clean", "send")
    assert builder.compile().invoke({"log": []})["log"] == ["sent"]

Good:

    import operator
    from typing import Annotated, TypedDict

    from langgraph.graph import START, StateGraph

    class State(TypedDict):
        log: Annotated[list[str], operator.add]

    builder = StateGraph(State)
    builder.add_node("search", lambda state: {})
    builder.add_node("fetch", lambda state: {})
    builder.add_node("clean", lambda state: {})
    builder.add_node("send", lambda state: {"log": ["sent"]})
    builder.add_edge(START, "search").add_edge(START, "fetch").add_edge("fetch", "clean")
    builder.add_edge(["search", "clean"], "send")
    assert builder.compile().invoke({"log": []})["log"] == ["sent"]
"""

from collections.abc import Iterator

from lcel.mypy.algebra.names import START
from lcel.mypy.facts.flow import Flow, reached
from lcel.mypy.facts.records import Graph, Problem


def check(graph: Graph) -> Iterator[Problem]:
    flow = Flow(graph)
    for fork in (START, *flow.nodes):
        if len({*flow.always[fork]}) > 1 and (late := _late_arrival(flow, fork)):
            source, join = late
            problem = f'"{join}" runs twice, since the branch through "{source}" is longer'
            message = f"{problem}; give one edge a list of the nodes to wait for"
            for edge in graph.edges:
                if [each.name for each in edge.sources] == [source] and edge.target.name == join:
                    yield Problem(edge.where, message)


def _late_arrival(flow: Flow, fork: str) -> tuple[str, str] | None:
    """The first plain edge to a node that has already run since the fork."""
    running = [fork]
    done = set[str]()
    while running:
        edges = [(source, target) for source in running for target in flow.always[source]]
        edges = [(source, target) for source, target in edges if _starts_at_once(flow, target)]
        for source, target in edges:
            if target in done:
                is_a_cycle = source in reached([target], lambda name: flow.always[name])
                return None if is_a_cycle else (source, target)
        running = sorted({target for _, target in edges})
        done.update(running)
    return None


def _starts_at_once(flow: Flow, name: str) -> bool:
    node = flow.node(name)
    return node is not None and not node.is_deferred
