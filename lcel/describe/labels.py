"""The text on a drawing."""

from __future__ import annotations

import re

from lcel.describe.parts import Node

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


class Carried(str):
    """An edge's label that says what the step before it gives."""


def caption(node: Node) -> list[str]:
    """The lines in a box: its name, and then its metadata."""
    notes = (f"{key}: {value}" for key, value in (node.metadata or {}).items())
    return lines("\n".join([node.name, *notes]))


def lines(label: object) -> list[str]:
    """The lines of a label, with control characters spelled out, so that they cannot act."""
    if label is None:
        return []
    return [_CONTROL.sub(_spelled_out, line) for line in str(label).splitlines()]


def _spelled_out(found: re.Match[str]) -> str:
    return ascii(found[0]).strip("'")
