"""A graph as text art. grandalf puts the boxes in layers, and this draws the lines between."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from itertools import count, pairwise
from typing import Final, NamedTuple

from lcel.base.extras import extra
from lcel.describe.labels import caption, lines
from lcel.describe.parts import Drawable, Edge

with extra("draw"):
    from grandalf import graphs
    from grandalf.layouts import DummyVertex, SugiyamaLayout, VertexViewer
    from wcwidth import wcswidth


MAX_EDGES: Final = 1000
"""Laying out takes more than linear time, and no terminal could show more."""


class _Block(graphs.Vertex):
    """A box, or the middle of an edge, which holds its label and its arrowhead."""

    def __init__(self, text: list[str], is_box: bool) -> None:
        super().__init__()
        self.text = text
        self.is_box = is_box
        self.view = VertexViewer(w=max(map(wcswidth, text)), h=len(text))


_Place = graphs.Vertex | DummyVertex


class _Wire(NamedTuple):
    """A piece of an edge, from one layer to the next."""

    upper: _Place
    lower: _Place
    dotted: bool


def art(graph: Drawable) -> str:
    if len(graph.edges) > MAX_EDGES:
        raise ValueError(
            f"This graph has {len(graph.edges)} edges, and the limit for ASCII art is {MAX_EDGES}. "
            "Draw a part of the pipeline, or use draw_mermaid."
        )
    texts = {id: caption(node) for id, node in graph.nodes.items()}
    for edge in graph.edges:
        # An edge from a box to itself is shown as a line of text in that box.
        if edge.source == edge.target:
            texts[edge.source] += [f"({line})" for line in lines(edge.data) or ["loops"]]
    boxes = {id: _box(text) for id, text in texts.items()}
    edges = [edge for edge in graph.edges if edge.source != edge.target]
    middles = []
    halves = []
    for edge, upward in zip(edges, _closes_a_cycle(graph, edges)):
        arrowhead = "^" if upward else "v"
        # Each edge is cut in two around a block, so that the layout leaves room for its label.
        middle = _Block([*lines(edge.data), arrowhead], is_box=False)
        middles.append(middle)
        upper, lower = (edge.target, edge.source) if upward else (edge.source, edge.target)
        halves.append(graphs.Edge(boxes[upper], middle, data=edge.conditional))
        halves.append(graphs.Edge(middle, boxes[lower], data=edge.conditional))
    return "\n\n".join(map(_drawn, graphs.Graph([*boxes.values(), *middles], halves).C))


def _box(text: list[str]) -> _Block:
    width = max(map(wcswidth, text), default=0)
    rule = f"+{'-' * (width + 2)}+"
    return _Block([rule, *(f"| {t}{' ' * (width - wcswidth(t))} |" for t in text), rule], True)


def _closes_a_cycle(graph: Drawable, edges: list[Edge]) -> list[bool]:
    """For each edge, whether it must point upwards, since layers allow no cycle."""
    vertices = {id: graphs.Vertex() for id in graph.nodes}
    links = [graphs.Edge(vertices[edge.source], vertices[edge.target]) for edge in edges]
    for part in graphs.Graph([*vertices.values()], links).C:
        part.get_scs_with_feedback(part.roots() or [next(part.V())])
    return [link.feedback for link in links]


def _drawn(part: graphs.graph_core) -> str:
    layout = SugiyamaLayout(part)
    layout.xspace = 3
    layout.dw = 1
    layout.init_all(inverted_edges=[])
    layout.draw()
    wires: defaultdict[int, list[_Wire]] = defaultdict(list)
    for edge in part.E():
        path: Sequence[_Place] = edge.v
        if through := layout.ctrls.get(edge):  # It crosses layers, and has a place in each.
            path = [through[rank] for rank in sorted(through)]
        for upper, lower in pairwise(path):
            wires[layout.grx[upper].rank].append(_Wire(upper, lower, bool(edge.data)))
    canvas = _Canvas()
    top = 0
    for rank, layer in enumerate(layout.layers):
        blocks = [place for place in layer if isinstance(place, _Block)]
        below = top + max((len(block.text) for block in blocks), default=0)
        tracks = _tracks(wires[rank])
        bottom = below + max(tracks.values(), default=0) + 1
        for wire in wires[rank]:
            canvas.wire(
                _x(wire.upper), top, below + tracks[wire], _x(wire.lower), bottom, wire.dotted
            )
        for block in blocks:
            for y, line in enumerate(block.text, top):
                canvas.write(_x(block) - wcswidth(line) // 2, y, line)
        top = bottom
    return canvas.text()


def _x(place: _Place) -> int:
    return int(place.view.xy[0] // 1)


def _tracks(wires: list[_Wire]) -> dict[_Wire, int]:
    """The row on which each wire runs sideways. Two share a stretch only if they share a box."""
    bundles = defaultdict(list)
    for wire in wires:
        boxes = [end for end in wire[:2] if isinstance(end, _Block) and end.is_box]
        bundles[boxes[0] if boxes else wire].append(wire)
    tracks: dict[_Wire, int] = {}
    taken: defaultdict[int, set[int]] = defaultdict(set)
    for bundle in bundles.values():
        xs = [_x(end) for wire in bundle for end in (wire.upper, wire.lower)]
        track = 0  # For wires that go straight down.
        if min(xs) < max(xs):
            span = set(range(min(xs) - 1, max(xs) + 2))
            track = next(row for row in count(1) if not span & taken[row])
            taken[track] |= span
        tracks |= dict.fromkeys(bundle, track)
    return tracks


class _Canvas:
    def __init__(self) -> None:
        self._cells: defaultdict[int, dict[int, str]] = defaultdict(dict)

    def write(self, x: int, y: int, text: str) -> None:
        """The first cell holds all the text, so a wide character cannot shift what follows."""
        self._cells[y] |= dict.fromkeys(range(x, x + wcswidth(text)), "") | {x: text}

    def wire(self, x0: int, top: int, turn: int, x1: int, bottom: int, dotted: bool) -> None:
        across, down = (".", ":") if dotted else ("-", "|")
        for x in range(min(x0, x1) + 1, max(x0, x1)):
            self._cells[turn].setdefault(x, across)
        for y in range(top, bottom):
            row = self._cells[y]
            x = x0 if y < turn else x1
            # Where wires overlap, a corner or a solid line wins over a dotted one.
            row[x] = row[x] if row.get(x) in ("+", "|") else down
        if x0 != x1:
            self._cells[turn] |= {x0: "+", x1: "+"}

    def text(self) -> str:
        rows = [self._cells[y] for y in sorted(self._cells)]
        left = min(min(row) for row in rows)
        return "\n".join(_line(row, left) for row in rows)


def _line(row: dict[int, str], left: int) -> str:
    return "".join(row.get(x, " ") for x in range(left, max(row) + 1))
