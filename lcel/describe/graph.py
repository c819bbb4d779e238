"""Nodes and edges, to be drawn. It has the methods that LangChain's own graphs ask of a part."""

from __future__ import annotations

import os
import shutil
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple
from uuid import uuid4

from lcel.core.runnable import is_runnable
from lcel.describe import graphviz, mermaid


class Node(NamedTuple):
    """A box. `data` is its step, or `None` where data only enters, forks, joins or leaves."""

    id: str
    name: str
    data: Any = None
    metadata: Mapping[str, Any] | None = None

    def copy(self, **changes: Any) -> Node:
        return self._replace(**changes)


class Edge(NamedTuple):
    """An arrow between node ids. `data` is its label. A conditional one is not always taken."""

    source: str
    target: str
    data: object = None
    conditional: bool = False

    def copy(self, **changes: Any) -> Edge:
        return self._replace(**changes)


class Graph:
    """What `get_graph()` gives. Drawing happens on this machine: nothing is sent anywhere."""

    def __init__(self) -> None:
        self.nodes: dict[str, Node] = {}
        self.edges: list[Edge] = []

    def add_node(
        self,
        data: object,
        id: str | None = None,
        *,
        name: str | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> Node:
        """A new node. Unless it is given a name, it is named after its id or its step."""
        if id in self.nodes:
            raise ValueError(f"The graph already has a node with the id {id!r}. Choose another.")
        name = name or id or (short_name(data.get_name()) if is_runnable(data) else str(data))
        node = Node(id or uuid4().hex, name, data, metadata)
        self.nodes[node.id] = node
        return node

    def add_edge(
        self, source: Node, target: Node, data: object = None, conditional: bool = False
    ) -> Edge:
        for node in (source, target):
            if node.id not in self.nodes:
                raise ValueError(f"{node.name!r} is not in this graph. Call add_node first.")
        self.edges.append(edge := Edge(source.id, target.id, data, conditional))
        return edge

    def remove_node(self, node: Node) -> None:
        del self.nodes[node.id]
        self.edges = [edge for edge in self.edges if node.id not in (edge.source, edge.target)]

    def first_node(self) -> Node | None:
        """The node that no edge leads to, if there is just one."""
        return self._only_one_outside({edge.target for edge in self.edges})

    def last_node(self) -> Node | None:
        """The node that no edge leaves, if there is just one."""
        return self._only_one_outside({edge.source for edge in self.edges})

    def _only_one_outside(self, ids: set[str]) -> Node | None:
        others = [node for node in self.nodes.values() if node.id not in ids]
        return others[0] if len(others) == 1 else None

    def trim_first_node(self) -> None:
        """Remove the input node, if the one node after it can take its place."""
        self._trim(self.first_node(), 0)

    def trim_last_node(self) -> None:
        """Remove the output node, if the one node before it can take its place."""
        self._trim(self.last_node(), 1)

    def _trim(self, end: Node | None, side: int) -> None:
        neighbours = [edge[1 - side] for edge in self.edges if end and edge[side] == end.id]
        touching = [edge for edge in self.edges if edge[1 - side] in neighbours]
        if end and len(touching) == 1:
            self.remove_node(end)

    def reid(self) -> Graph:
        """A copy whose ids are the nodes' names, numbered where several share one."""
        graph, ids = Graph(), {}
        counts, seen = Counter(node.name for node in self.nodes.values()), Counter[str]()
        for node in self.nodes.values():
            new = node.name
            while counts[new] > (new == node.name) or new in graph.nodes:
                seen[node.name] += 1
                new = f"{node.name}_{seen[node.name]}"
            ids[node.id], graph.nodes[new] = new, node.copy(id=new)
        graph.edges = [e.copy(source=ids[e.source], target=ids[e.target]) for e in self.edges]
        return graph

    def to_json(self) -> dict[str, list[dict[str, Any]]]:
        """The nodes and edges as plain JSON, which is the same every time."""
        graph = self.reid()
        return {
            "nodes": [{"id": node.id, "name": node.name} for node in graph.nodes.values()],
            "edges": [
                edge.copy(data=edge.data and str(edge.data))._asdict() for edge in graph.edges
            ],
        }

    def draw_mermaid(self, *, with_styles: bool = True) -> str:
        """The text of a Mermaid flowchart."""
        return mermaid.flowchart(self.reid(), with_styles)

    def draw_ascii(self) -> str:
        """Boxes and lines, for a terminal. It needs the `draw` extra."""
        from lcel.describe.ascii import art

        return art(self)

    def print_ascii(self) -> None:
        print(self.draw_ascii())

    def draw_png(
        self, output_file_path: str | os.PathLike[str] | None = None, fontname: str | None = None
    ) -> bytes:
        """A picture, which is also saved if a path is given. It needs Graphviz's `dot` program."""
        picture = graphviz.png(self, fontname or "sans-serif")
        if output_file_path is not None:
            Path(output_file_path).write_bytes(picture)
        return picture

    draw_mermaid_png = draw_png  # LangChain's sends the graph to a web service.

    def _repr_mimebundle_(self, **options: object) -> dict[str, object]:
        if shutil.which("dot"):
            return {"image/png": self.draw_png()}
        return {"text/vnd.mermaid": self.draw_mermaid()}


def short_name(name: str) -> str:
    return name.removeprefix("Runnable") or name
