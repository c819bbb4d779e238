"""A graph as a picture, through the `dot` program."""

from __future__ import annotations

import shutil
import subprocess

from lcel.describe.labels import caption, lines
from lcel.describe.parts import Drawable


def png(graph: Drawable, font: str) -> bytes:
    if not shutil.which("dot"):
        raise FileNotFoundError(
            "draw_png needs Graphviz's `dot` program, which is not on the PATH. Install it "
            "(apt install graphviz, brew install graphviz), or use draw_mermaid or draw_ascii."
        )
    done = subprocess.run(["dot", "-Tpng"], input=dot(graph, font).encode(), capture_output=True)
    if done.returncode:
        raise RuntimeError(f"Graphviz could not draw this: {done.stderr.decode(errors='replace')}")
    return done.stdout


def dot(graph: Drawable, font: str) -> str:
    # Nodes go by number, so that a user's text is only ever in a label, where it is escaped.
    numbers = {id: number for number, id in enumerate(graph.nodes)}
    text = [
        "ranksep=0.3; pad=0.2",
        f"node [fontname={_text([font])}, fontsize=11, height=0.3]",
        'node [shape=box, style="rounded,filled"]',
        f'edge [fontname={_text([font])}, fontsize=9, color="#555555", arrowsize=0.7]',
    ]
    for id, node in graph.nodes.items():
        fill, line = ("white", "#aaaaaa") if node.data is None else ("#eef3fb", "#5b7db1")
        label = _text(caption(node))
        text.append(f'{numbers[id]} [label={label}, fillcolor="{fill}", color="{line}"]')
    for edge in graph.edges:
        label = _text([f" {line} " for line in lines(edge.data)])
        arrow = f"{numbers[edge.source]} -> {numbers[edge.target]}"
        text.append(f"{arrow} [label={label}, style={'dashed' if edge.conditional else 'solid'}]")
    return "digraph {\n" + "\n".join(text) + "\n}\n"


def _text(label: list[str]) -> str:
    escapes = str.maketrans({"\\": r"\\", '"': r"\"", "&": "&amp;"})
    return '"' + r"\n".join(line.translate(escapes) for line in label) + '"'
