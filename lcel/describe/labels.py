"""The text on a drawing."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lcel.describe.graph import Node


class Carried(str):
    """An edge's label that says what the step before it gives."""


def caption(node: Node) -> list[str]:
    """The lines in a box: its name, and then its metadata."""
    notes = (f"{key}: {value}" for key, value in (node.metadata or {}).items())
    return lines("\n".join([node.name, *notes]))


def lines(label: object) -> list[str]:
    """The lines of a label, with control characters spelled out, so that they cannot act."""
    return [
        re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", lambda found: ascii(found[0])[1:-1], line)
        for line in ([] if label is None else str(label).splitlines())
    ]
