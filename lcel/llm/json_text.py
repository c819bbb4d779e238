"""Finding the JSON in a model's reply, be it finished or still arriving."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Final

from lcel.base.extras import extra

_DECODER: Final = json.JSONDecoder(strict=False)  # Models put raw line ends into strings.

_PREAMBLE: Final = re.compile(r"[\s\ufeff]*+(?:<think>.*?(?:</think>\s*+|\Z))?", re.S)
_FENCE: Final = re.compile(
    r"""(?:```|~~~)[ \t]*+(?:json[5c]?\s*+|\s*+(?=[{\[]|\S++\s*+```\s*+\Z))""", re.I
)
_OPENING: Final = re.compile(
    r"""
      \{ \s*+ (?: ["'/\#] | \w++ \s*+ : )  # An object, if only a botched one.
    | \[ \s*+ (?: ["'{\[] | -?[\d.]++ \s*+ , | (?:true|false|null) \b )
    # `{}`, `[]` and `[1]` also occur in prose, so they count only when they are set apart.
    | (?: ^ | (?<=:[ ]) | (?<=[:`]) ) (?: \{\s*+\} | \[\s*+-?[\d.]*+\s*+\] ) (?= [.`]?[ \t\r]*+$ )
    """,
    re.X | re.M,
)
_CITATION: Final = re.compile(r"\[[\d, ]*\]")


def read(reply: str) -> Any:
    """The JSON value that `reply` is, or has in a code fence, or has amid prose.

    >>> read('As [1] shows: {"safe": true}. Anything else?')
    {'safe': True}

    It raises `ValueError` if there is none, if it is broken or cut off, or if there are several.
    """
    text = _answer(reply)
    with suppress(ValueError):
        return _DECODER.decode(text)
    if (start := _fenced(text)) is not None:
        return _DECODER.raw_decode(text, start)[0]
    found = list(_amid_prose(text))
    values = [value for value, source in found if not _CITATION.fullmatch(source)]
    match values or [value for value, _ in found]:
        case [value]:
            return value
        case []:
            raise ValueError("there is no JSON in it")
    raise ValueError("there are several JSON values in it, and no code fence marks one")


def growing(reply: str) -> dict[str, Any] | list[Any] | None:
    """The object or array in an unfinished `reply` as far as it goes, or `None` if unknown."""
    text = _answer(reply)
    start = 0 if text.startswith(("{", "[")) else _fenced(text)
    if start is None:
        openings = (opening.start() for opening in _OPENING.finditer(text))
        start = next((at for at in openings if not _CITATION.match(text, at)), len(text))
    with suppress(ValueError):  # `read` says what is wrong, once the reply is finished.
        if isinstance(value := so_far(text[start:]), dict | list):
            return value
    return None


def so_far(text: str) -> Any:
    """The value that `text` is the beginning of."""
    with extra("pydantic"):
        from pydantic_core import from_json
    # Or the number 1 would vanish for a moment, on its way to 1.5.
    if (number := text.rstrip(".eE+-"))[-1:].isdigit():
        text = number
    return from_json(text, allow_partial="trailing-strings")


def _answer(reply: str) -> str:
    """`reply` without the thinking aloud that some models begin with."""
    preamble = _PREAMBLE.match(reply)
    return reply[preamble.end() if preamble else 0 :]


def _fenced(text: str) -> int | None:
    """Where the JSON in a code fence starts. A fence inside a JSON string is not one."""
    fence = _FENCE.search(text)
    if fence is None:
        return None
    opening = _OPENING.search(text, 0, fence.start())
    before = text[opening.start() : fence.start()] if opening else ""
    return None if re.sub(r"\\.", "", before).count('"') % 2 else fence.end()


def _amid_prose(text: str) -> Iterator[tuple[Any, str]]:
    """Each value and its source. A broken one raises, or a part of it could pass for the whole."""
    end = 0
    while opening := _OPENING.search(text, end):
        value, end = _DECODER.raw_decode(text, opening.start())
        yield value, text[opening.start() : end]
