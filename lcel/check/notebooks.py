"""A notebook as one Python module, line for line."""

import ast
import json
import re
import warnings
from collections.abc import Iterable, Iterator
from typing import NamedTuple

# A cell magic whose body is not Python, and a line that only IPython understands.
FOREIGN_CELL = re.compile(r"\s*%%(?!(time|timeit|capture|prun)\b)")
MAGIC = re.compile(r"(\s*)(([\w, ]+=\s*)?[%!?]|[\w.]+\?+\s*$|(pip|conda|cd|ls) )")
# `graph = graph.compile()` is not a new definition, since it needs the old one.
DEFINITION = re.compile(r"(?:class|def|async def) +(\w+)|(\w+) *=(?!=|.*\b\2\b)")


class CellLine(NamedTuple):
    """Both count from 1, and text cells count too."""

    cell: int
    line: int


def as_python(notebook: bytes) -> tuple[str, list[CellLine]]:
    """The code of all cells, and where each of its lines came from."""
    match json.loads(notebook):
        case {"metadata": {"kernelspec": {"language": str(name)}}} if "python" not in name.lower():
            return "", []
        case {"cells": [*cells]}:
            lines = dict(_joined(map(_code, cells)))
            return "\n".join(lines.values()), [*lines]
    raise ValueError("it has no list of cells. Save it in notebook format 4")


def _joined(cells: Iterable[list[str]]) -> Iterator[tuple[CellLine, str]]:
    """A cell that defines a name anew opens a scope: in one scope, mypy keeps the first meaning."""
    defined: set[str] = set()
    indent = ""
    for number, lines in enumerate(cells, 1):
        names = {match[1] or match[2] for match in map(DEFINITION.match, lines) if match}
        if names & defined:
            yield CellLine(number, 0), f"{indent}async def __cell() -> None:"
            indent += " "
        defined |= names
        for line, text in enumerate(lines, 1):
            yield CellLine(number, line), indent + text


def _code(cell: object) -> list[str]:
    match cell:
        case {"cell_type": "code", "source": source} if not FOREIGN_CELL.match("".join(source)):
            return _without_magics(re.split(r"\r\n?|\n", "".join(source)))
    return []


def _without_magics(lines: list[str]) -> list[str]:
    """Only lines that Python rejects are touched: a line of a prompt may start with `!` too."""
    while (at := _rejected(lines)) is not None and (magic := MAGIC.match(lines[at])):
        is_continued, lines[at] = lines[at].endswith("\\"), f"{magic[1]}pass"
        while is_continued and (at := at + 1) < len(lines):
            is_continued, lines[at] = lines[at].endswith("\\"), ""
    return lines


def _rejected(lines: list[str]) -> int | None:
    """The index of the line with a syntax error, if there is one."""
    try:
        with warnings.catch_warnings(action="ignore"):  # Odd escapes in strings are not our topic.
            ast.parse("\n".join(lines))
    except SyntaxError as error:
        return min(error.lineno or 1, len(lines)) - 1
    return None
