from grandalf.graphs import Edge, Vertex, graph_core

class VertexViewer:
    xy: tuple[float, float]
    def __init__(self, w: int = 2, h: int = 2, data: object = None) -> None: ...
    def __str__(self, *args: object, **kwargs: object) -> str: ...

class _sugiyama_vertex_attr:
    rank: int
    def __init__(self, r: int | None = None, d: int = 0) -> None: ...

class DummyVertex(_sugiyama_vertex_attr):
    view: VertexViewer
    def __init__(self, r: int | None = None, viewclass: type[VertexViewer] = ...) -> None: ...

class SugiyamaLayout:
    xspace: int
    dw: int
    layers: list[list[Vertex | DummyVertex]]
    grx: dict[Vertex | DummyVertex, _sugiyama_vertex_attr]
    ctrls: dict[Edge, dict[int, Vertex | DummyVertex]]
    def __init__(self, g: graph_core) -> None: ...
    def init_all(
        self,
        roots: list[Vertex] | None = None,
        inverted_edges: list[Edge] | None = None,
        optimize: bool = False,
    ) -> None: ...
    def draw(self, N: float = 1.5) -> None: ...
