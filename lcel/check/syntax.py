"""What the parser makes of a text: whether it is Python, and where its expressions really are."""

import ast
import re
import warnings
from functools import lru_cache
from typing import NamedTuple, TypeAlias

from mypy import fastparse, parse
from mypy.errors import ErrorInfo, Errors
from mypy.nodes import Context, MypyFile
from mypy.options import Options
from mypy.server.subexpr import get_subexpressions

# A line and a column for the start, and for the end. Columns count from 0, as in `ast`.
Span: TypeAlias = tuple[int, int, int, int]


class Fault(NamedTuple):
    """Why some text cannot be checked. Line 0 stands for all of it."""

    line: int
    reason: str


def fault(text: str) -> Fault | None:
    """The syntax error in a text, if it has one."""
    try:
        with warnings.catch_warnings(action="ignore"):  # Odd escapes in strings are not our topic.
            ast.parse(text)
    except (RecursionError, MemoryError):
        return Fault(0, "it is nested too deeply for Python's parser")
    except ValueError as error:
        return Fault(0, str(error))
    except SyntaxError as error:
        # mypy's parser knows newer syntax than this Python may, but has no guard on its stack.
        if "too many nested" in error.msg or "\0" in text or _parsed(text)[1]:
            return Fault(error.lineno or 0, error.msg)
    return None


def in_characters(text: str, span: Span) -> Span:
    """A span of mypy's, whose columns after non-ASCII text are off in ways that vary by version."""
    lines = text.split("\n")
    line, column, end_line, end_column = span
    if all(each.isascii() for each in lines[line - 1 : end_line]):
        return span
    spans = _true_spans(text)
    if span in spans:
        return spans[span]
    # It is a statement, or a part of an expression, and shares an end with some expression.
    starts = (true[1] for told, true in spans.items() if told[:2] == (line, column))
    ends = (true[3] for told, true in spans.items() if told[2:] == (end_line, end_column))
    return line, next(starts, column), end_line, next(ends, len(lines[end_line - 1]))


@lru_cache(maxsize=1)
def _true_spans(text: str) -> dict[Span, Span]:
    """A twin of the text that is all ASCII has the same tree, with the right columns."""
    twin = re.sub(r"[^\0-\x7f]", "_", text)
    told, true = (get_subexpressions(_parsed(each)[0]) for each in (text, twin))
    return dict(zip(map(_span, told), map(_span, true)))


def _span(node: Context) -> Span:
    return node.line, node.column, node.end_line or node.line, node.end_column or node.column


def _parsed(text: str) -> tuple[MypyFile, list[ErrorInfo]]:
    """The tree, and the errors that would stop mypy."""
    options = Options()
    errors = Errors(options)
    if options.native_parser:
        tree = parse.parse(text, "<text>", "text", errors, options, eager=True)
    else:
        tree = fastparse.parse(text, "<text>", "text", errors, options)
    return tree, [each for each in errors.error_info_map.get("<text>", []) if each.blocker]
