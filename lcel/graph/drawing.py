"""A state graph as a graph to draw."""

from __future__ import annotations

from collections.abc import Iterator

from lcel.describe import Edge, Graph
from lcel.graph.engine.spec import GraphSpec
from lcel.graph.model.commands import END, START


def drawn(spec: GraphSpec, depth: float) -> Graph:
    """Subgraphs are opened up to `depth` levels down."""
    graph = Graph()
    edges = list(dict.fromkeys(_edges(spec)))
    ends: dict[str, tuple[str, str]] = {}  # Where a node's edges arrive, and where they leave.
    names = [*spec.nodes]
    if any(edge.target == END for edge in edges):
        names.append(END)
    for name in names:
        inner = spec.subgraph(name) if depth >= 1 and name != END else None
        if inner is None:
            graph.add_node(None if name in (START, END) else spec.nodes[name].action.step, name)
            ends[name] = name, name
            continue
        part = drawn(inner, depth - 1)
        for id, node in part.nodes.items():
            graph.add_node(node.data, f"{name}:{id}")
        if END not in part.nodes:  # It loops for ever, but the edges out of it need a source.
            graph.add_node(None, f"{name}:{END}")
        graph.edges += [
            e.copy(source=f"{name}:{e[0]}", target=f"{name}:{e[1]}") for e in part.edges
        ]
        ends[name] = f"{name}:{START}", f"{name}:{END}"
    graph.edges += [e.copy(source=ends[e.source][1], target=ends[e.target][0]) for e in edges]
    return graph


def _edges(spec: GraphSpec) -> Iterator[Edge]:
    anywhere = {name: name for name in (*spec.nodes, END) if name != START}
    for name, node in spec.nodes.items():
        joined = [join.target for join in spec.wiring.joins if name in join.sources]
        found = [Edge(name, target) for target in (*spec.wiring.edges.get(name, ()), *joined)]
        found += [Edge(name, target, None, True) for target in node.destinations]
        for action, paths, _ in spec.routers.get(name, ()):
            # A router that does not say where it goes may go anywhere.
            ways = paths or {each: each for each in action.named_in_result()} or anywhere
            for answer, target in ways.items():
                label = None if answer == target else str(answer)
                found.append(Edge(name, target, label, conditional=True))
        yield from found or [Edge(name, END)]
