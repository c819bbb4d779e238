"""Nodes and edges, to be drawn. It has the methods that LangChain's own graphs ask of a part."""

from __future__ import annotations

import os
import shutil
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from uuid import uuid4

from lcel.core.runnable import is_runnable
from lcel.describe import graphviz, mermaid
from lcel.describe.parts import Edge, Node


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
        node = Node(id or uuid4().hex, name or id or _name_of(data), data, metadata)
        self.nodes[node.id] = node
        return node

    def add_edge(
        self, source: Node, target: Node, data: object = None, conditional: bool = False
    ) -> Edge:
        for node in (source, target):
            if node.id not in self.nodes:
                raise ValueError(f"{node.name!r} is not in this graph. Call add_node first.")
        edge = Edge(source.id, target.id, data, conditional)
        self.edges.append(edge)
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
        if first := self.first_node():
            after = {edge.target for edge in self.edges if edge.source == first.id}
            if sum(edge.target in after for edge in self.edges) == 1:
                self.remove_node(first)

    def trim_last_node(self) -> None:
        """Remove the output node, if the one node before it can take its place."""
        if last := self.last_node():
            before = {edge.source for edge in self.edges if edge.target == last.id}
            if sum(edge.source in before for edge in self.edges) == 1:
                self.remove_node(last)

    def reid(self) -> Graph:
        """A copy whose ids are the nodes' names, numbered where several share one."""
        graph = Graph()
        ids = {}
        names = Counter(node.name for node in self.nodes.values())
        numbers = Counter[str]()
        for node in self.nodes.values():
            new = node.name
            is_taken = names[new] > 1
            while is_taken:
                numbers[node.name] += 1
                new = f"{node.name}_{numbers[node.name]}"
                is_taken = new in names or new in graph.nodes  # A node may be named "step_1".
            ids[node.id] = new
            graph.nodes[new] = node.copy(id=new)
        graph.edges = [e.copy(source=ids[e.source], target=ids[e.target]) for e in self.edges]
        return graph

    def to_json(self) -> dict[str, list[dict[str, Any]]]:
        """The nodes and edges as plain JSON, which is the same every time."""
        graph = self.reid()
        nodes = [{"id": node.id, "name": node.name} for node in graph.nodes.values()]
        edges = [edge.copy(data=edge.data and str(edge.data))._asdict() for edge in graph.edges]
        return {"nodes": nodes, "edges": edges}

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


def _name_of(data: object) -> str:
    return short_name(data.get_name()) if is_runnable(data) else str(data)


def short_name(name: str) -> str:
    return name.removeprefix("Runnable") or name
