"""A graph as a Mermaid flowchart."""

from __future__ import annotations

import re
from typing import Final

from lcel.describe.labels import Carried, caption, lines
from lcel.describe.parts import Drawable

_KEYWORDS: Final = frozenset(
    {"accDescr", "accTitle", "call", "class", "classDef", "click", "default", "direction", "end"}
    | {"flowchart", "graph", "href", "interpolate", "linkStyle", "style", "subgraph"}
    | {"_blank", "_parent", "_self", "_top", "constructor", "__proto__"}
)


def flowchart(graph: Drawable, with_styles: bool) -> str:
    """A type goes in the box that gives it, so that plain arrows stay `a --> b`, easy to diff."""
    ids = {id: _identifier(id) for id in graph.nodes}
    carried = {edge.source: edge.data for edge in graph.edges if isinstance(edge.data, Carried)}
    text = []
    for node in graph.nodes.values():
        label = _text(caption(node))
        if node.id in carried:
            label += f"<br><i>{_text(lines(carried[node.id]))}</i>"
        opening, closing = ("([", "])") if node.data is None else ("(", ")")
        text.append(f'{ids[node.id]}{opening}"{label}"{closing}')
    for edge in graph.edges:
        words = [] if isinstance(edge.data, Carried) else lines(edge.data)
        arrow = "-.->" if edge.conditional else "-->"
        if words:
            arrow += f'|"{_text(words)}"|'
        text.append(f"{ids[edge.source]} {arrow} {ids[edge.target]};")
    if with_styles:
        text.append("classDef default fill:#eef3fb,stroke:#5b7db1,color:#111")
    return "graph TD;\n" + "".join(f"\t{line}\n" for line in text)


def _identifier(name: str) -> str:
    """`name` in letters, digits and `_`. Other characters are spelled in hex, after a backslash."""
    # A name that begins with a keyword, such as "end", or with a digit has that letter spelled too.
    first_word = re.split(r"\W", name, flags=re.ASCII)[0]
    unsafe = r"^." if first_word in _KEYWORDS else r"^\d"
    unsafe += "|[^A-Za-z0-9_]"
    return re.sub(unsafe, lambda found: f"\\{ord(found[0]):x}_", name)


def _text(label: list[str]) -> str:
    """Punctuation goes in as entity codes: it could end the string, or be HTML or Markdown."""
    unsafe = r"[!-'*+:-@\[-^`{-~]|\b_|_\b|^\W|(?<=\d)[.)]"
    unsafe += r"|(?<=direction)\s"  # Even in quotes, "direction LR" is read as a statement.
    escaped = (re.sub(unsafe, _entity, line) for line in label)
    return "<br>".join(escaped) or "#32;"  # Mermaid refuses an empty label.


def _entity(found: re.Match[str]) -> str:
    return f"#{ord(found[0])};"
