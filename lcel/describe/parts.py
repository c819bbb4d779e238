"""What a drawing is made of."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol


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


class Drawable(Protocol):
    """All that a format needs of a graph."""

    nodes: dict[str, Node]
    edges: list[Edge]
