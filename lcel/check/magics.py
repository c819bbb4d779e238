"""The Python in a cell, as IPython reads it, line for line."""

import re
import tokenize
from contextlib import suppress
from typing import NamedTuple

from lcel.check import syntax

# A cell magic whose body is not Python, or is not run as the notebook's. Colab lets comments
# stand above it.
FOREIGN_CELL = re.compile(r"(\s*#.*\n)*\s*%%(?!(time|timeit|capture|prun|debug)\b)")
# What comes with code that was pasted from a session, on its first line and on any.
FIRST_PROMPT = re.compile(r"\s*(>>>|In \[\d+\]:)( |$)")
PROMPT = re.compile(r"\s*(>>>|In \[\d+\]:|\.{3,}:?)( |$)|")

TIMED = re.compile(r"\s*%time +\w")
MAGIC = re.compile(r"\s*[%!?,;/]")
HELP = re.compile(r"\s*[\w.*\[\]-]+\?\??\s*$")
ASSIGNED_MAGIC = re.compile(r"([^#=]+=)\s*[%!]")
# These need no `%`, where they are not Python.
AUTOMAGIC = re.compile(
    r"\s*(pip|uv|conda|mamba|cd|ls|cat|cp|mv|rm|mkdir|env|run|load_ext|autoreload|matplotlib)"
    r" +[^\s=(\[,]"
)


class CellLine(NamedTuple):
    """A line of Python, and how many characters stood before it in the cell."""

    text: str
    shift: int


def as_python(cell: str) -> list[CellLine]:
    """Each line of a cell, with what only IPython understands replaced by Python."""
    written = re.split(r"\r\n?|\n", cell)
    lines = _dedented(_without_prompts(written))
    shifts = [len(before) - len(after) for before, after in zip(written, lines)]
    if FOREIGN_CELL.match("\n".join(lines)):
        return []
    at = 0
    while at < len(lines):
        at = _translate(lines, at)
    return [CellLine(text, shift) for text, shift in zip(lines, shifts)]


def _without_prompts(lines: list[str]) -> list[str]:
    first = next((line for line in lines if line.strip()), "")
    if not FIRST_PROMPT.match(first):
        return lines
    return [PROMPT.sub("", line, count=1) for line in lines]


def _dedented(lines: list[str]) -> list[str]:
    indent = _indent(next(filter(_is_code, lines), ""))
    return [line.removeprefix(indent) for line in lines]


def _is_code(line: str) -> bool:
    return bool(line.strip()) and not line.lstrip().startswith("#")


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def _translate(lines: list[str], at: int) -> int:
    """Make Python of the statement that starts at this index, and give the index of the next.

    Only its start can be a magic: a line of a prompt may start with `!` too.
    """
    # `pass;` is as long as `%time`, so the columns stay.
    untimed = lines[at].replace("%time", "pass;", 1)
    if TIMED.match(lines[at]) and not syntax.fault(untimed.lstrip()):
        lines[at] = untimed
    python = _in_place_of_magic(lines[at])
    if python is None:
        return at + _length(lines, at)
    end = at + 1
    while lines[end - 1].endswith("\\") and end < len(lines):
        end += 1
    lines[at:end] = [python] + [""] * (end - at - 1)
    return end


def _in_place_of_magic(line: str) -> str | None:
    assigned = ASSIGNED_MAGIC.match(line)
    if assigned and not syntax.fault(f"{assigned[1].lstrip()} 0"):
        return f'{assigned[1]} eval("")'  # The name is defined, and its type is unknown.
    if MAGIC.match(line) or HELP.match(line):
        return f"{_indent(line)}pass"
    if AUTOMAGIC.match(line) and syntax.fault(line.lstrip()):
        return f"{_indent(line)}pass"
    return None


def _length(lines: list[str], at: int) -> int:
    """How many lines the statement at this index takes."""
    if not _is_code(lines[at]):
        return 1
    following = (f"{lines[index]}\n" for index in range(at, len(lines)))
    with suppress(tokenize.TokenError, SyntaxError):  # The parser says what is wrong with it.
        for token in tokenize.generate_tokens(lambda: next(following, "")):
            if token.type == tokenize.NEWLINE:
                return token.start[0]
    return len(lines) - at
