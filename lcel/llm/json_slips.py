"""JSON with the slips that have only one meaning: a trailing comma, Python's quotes and constants,
and a raw line break in a string. Nothing is guessed, so a missing bracket or quote is an error."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from typing import Any, Final

from lcel.base.extras import extra

_TOKEN: Final = re.compile(
    r"""
    # A string in either kind of quotes, which may be cut off.
      (?P<quote> ["'] ) (?P<text> (?: [^"'\\]++ | \\. | (?!(?P=quote))["'] )*+ ) (?P<end> ["']? )
    | (?<=[^\s,\[{]) \s*+ , (?= \s*+ [\]}] )  # A comma between a last item and its bracket.
    | [\[\]{}]
    | \b (?: True | False | None ) \b
    """,
    re.X | re.S,
)
_UNESCAPED: Final = re.compile(r"""\\.|["\x00-\x1f\ud800-\udfff]""", re.S)
_DEEPEST: Final = 200
_CONSTANTS: Final = {"True": "true", "False": "false", "None": "null"}


def _unambiguous(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    row = dict(pairs)
    if len(row) == len(pairs):
        return row
    for key, value in pairs:
        if value != row[key] or type(value) is not type(row[key]):  # 1 and `true` are equal.
            raise ValueError(f"it is ambiguous: the key {key!r} has two values")
    return row


_DECODER: Final = json.JSONDecoder(strict=False, object_pairs_hook=_unambiguous)


def value_at(text: str, start: int) -> tuple[Any, int]:
    """The value that begins at `start`, and where it ends.

    >>> value_at("Here: {'ok': True,} and so on", 6)
    ({'ok': True}, 19)
    """
    try:
        return _DECODER.raw_decode(text, start)
    except json.JSONDecodeError as error:
        if text.startswith(("{", "["), start):
            mended, end = _mended(text, start)
            if end is None:
                raise ValueError(f"it is cut off, or lacks a bracket or a quote: {error}") from None
            with suppress(json.JSONDecodeError):  # The first error has the reply's own places.
                return _DECODER.decode(mended), end
        raise


def whole(text: str) -> Any:
    """The value that is all of `text`."""
    value, end = value_at(text := text.strip(), 0)
    if end < len(text):
        raise ValueError(f"There is more after the value, from character {end} on.")
    return value


def so_far(text: str) -> Any:
    """The value that `text` is the beginning of."""
    with extra("pydantic"):
        from pydantic_core import from_json
    # "1." is no number, so without this 1 would vanish for a moment on its way to 1.5.
    if (number := text.rstrip(".eE+-"))[-1:].isdigit():
        text = number
    try:
        return from_json(text.encode(), allow_partial="trailing-strings")
    except ValueError:
        return from_json(_mended(text, 0)[0].encode(), allow_partial="trailing-strings")


def _mended(text: str, start: int) -> tuple[str, int | None]:
    """The array or object at `start` as strict JSON, and where it ends, if it does."""
    parts: list[str] = []
    depth = 0
    for token in _TOKEN.finditer(text, start):
        parts += text[start : token.start()], _strict(token)
        start = token.end()
        if token[0] in ("[", "{"):
            depth += 1
        elif token[0] in ("]", "}"):
            depth -= 1
        if depth > _DEEPEST:
            raise ValueError("it is nested too deeply")
        if depth == 0:
            return "".join(parts), start
    return "".join(parts) + text[start:], None


def _strict(token: re.Match[str]) -> str:
    if token["quote"]:
        text = _UNESCAPED.sub(_escaped, token["text"])
        return f'"{text}"' if token["end"] else f'"{text}'
    return "" if token[0].endswith(",") else _CONSTANTS.get(token[0], token[0])


def _escaped(found: re.Match[str]) -> str:
    if len(found[0]) == 1:  # A quote or a control character, which JSON wants escaped.
        return json.dumps(found[0])[1:-1]
    return found[0].replace("\\'", "'")  # It is escaped already, but JSON has no `\'`.
