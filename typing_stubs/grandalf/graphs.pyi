from collections.abc import Callable, Iterator

from grandalf.layouts import VertexViewer

class Vertex:
    view: VertexViewer
    def __init__(self, data: object = None) -> None: ...

class Edge:
    v: tuple[Vertex, Vertex]
    data: object
    feedback: bool
    def __init__(
        self, x: Vertex, y: Vertex, w: int = 1, data: object = None, connect: bool = False
    ) -> None: ...

class graph_core:
    def __init__(
        self, V: list[Vertex] | None = None, E: list[Edge] | None = None, directed: bool = True
    ) -> None: ...
    def V(self, cond: Callable[[Vertex], bool] | None = None) -> Iterator[Vertex]: ...
    def E(self, cond: Callable[[Edge], bool] | None = None) -> Iterator[Edge]: ...
    def roots(self) -> list[Vertex]: ...
    def get_scs_with_feedback(self, roots: list[Vertex] | None = None) -> list[list[Vertex]]: ...

class Graph:
    C: list[graph_core]
    def __init__(
        self, V: list[Vertex] | None = None, E: list[Edge] | None = None, directed: bool = True
    ) -> None: ...
