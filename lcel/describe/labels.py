"""The text on a drawing."""

import re


class Carried(str):
    """An edge's label that says what the step before it gives."""


def lines(label: object) -> list[str]:
    """The lines of a label, with control characters spelled out, so that they cannot act."""
    return [
        re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", lambda found: ascii(found[0])[1:-1], line)
        for line in ([] if label is None else str(label).splitlines())
    ]
