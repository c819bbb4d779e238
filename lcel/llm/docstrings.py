"""What a tool's docstring says of the tool, and of each argument."""

from __future__ import annotations

import re
from typing import Final

from lcel.base.extras import extra

with extra("pydantic"):
    from docstring_parser import parse
    from docstring_parser.google import DEFAULT_SECTIONS

_TITLES: Final = "|".join(section.title for section in DEFAULT_SECTIONS)
_SECTION: Final = re.compile(rf":\w|(?:{_TITLES})(?::|\n---)")
"""The start of a section that the parser reads, in Sphinx's, Google's or NumPy's style."""


def read_docstring(text: str) -> tuple[str, dict[str, str]]:
    r"""The summary, and the notes on the arguments.

    >>> read_docstring("Add.\n\nArgs:\n    a (int): The\n        first.\n\nReturns:\n    A sum.")
    ('Add.', {'a': 'The first.'})
    """
    parsed = parse(text)
    notes = {}
    for parameter in parsed.params:
        name = parameter.arg_name.strip("-* ")  # It may be an item of a list, or be `*args`.
        notes[name] = " ".join((parameter.description or "").split())
    summary = (parsed.description or "").strip()
    # The parser drops what follows its sections, such as a `Note:`, which the model must still see.
    for paragraph in re.split(r"\n\n+(?=\S)", text.strip())[1:]:
        first_line = paragraph.partition("\n")[0]
        if first_line not in summary and not _SECTION.match(paragraph):
            summary += f"\n\n{paragraph}"
    return summary.replace("\n\n", " "), notes
