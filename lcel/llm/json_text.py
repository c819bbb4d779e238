"""Finding the JSON in a model's reply, be it finished or still arriving."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Final

from lcel.llm.json_slips import so_far, value_at, whole

# The `*+` and `++` never give back what they took, so no reply can make a match slow.

# Space, and the thinking aloud of a reasoning model, which may not have ended yet.
_PREAMBLE: Final = re.compile(r"[\s\ufeff]*+(?:<think>.*?(?:</think>\s*+|\Z))?", re.S)
# A fence that is marked as JSON, or an unmarked one around a bracket or one bare value.
# Any other, such as "```python", matches as `other`.
_FENCE: Final = re.compile(
    r"""(?:```++|~~~++) [ \t]*+
    (?: json[5c]? \s*+ | \s*+ (?= [{\[] | [^\s`~]++ \s*+ ``` \s*+ \Z ) | (?P<other>) )""",
    re.I | re.X,
)
_CLOSING: Final = re.compile(r"\s*+(?P<fence>```++|~~~++)?")
# After a value, these show that it was only a part, as in `"a": [1], "b": 2}`.
_GOES_ON: Final = re.compile(r"""\s*+(?:[}\]]|,\s*+"[^"\n]*+"\s*+:)""")
# A bracket that starts JSON, and not prose such as "[see below]" or "{name}".
_OPENING: Final = re.compile(
    r"""
      \{ \s*+ (?: ["'/\#] | \w++ \s*+ : )  # An object, if only a botched one.
    | \[ \s*+ (?: ["'{\[] | -?[\d.]++ \s*+ , | (?:true|false|null) \b )
    # `{}`, `[]` and `[1]` also occur in prose, so they count only when they are set apart.
    | (?: ^ | (?<=:[ ]) | (?<=[:`]) ) (?: \{\s*+\} | \[\s*+-?[\d.]*+\s*+\] ) (?= [.`]?[ \t\r]*+$ )
    """,
    re.X | re.M,
)
# `[1]` or `[2, 3]` is the answer only if the reply has no other value.
_CITATION: Final = re.compile(r"\[[\d, ]*\]")


def read(reply: str) -> Any:
    """The JSON value that `reply` is, or has in a code fence, or has amid prose.

    >>> read('As [1] shows: {"safe": true}. Anything else?')
    {'safe': True}

    It raises `ValueError` if there is none, if it is broken or cut off, or if there are several.
    """
    # The whole reply is tried first, since valid JSON may have `</think>` inside a string.
    for text in (reply, _answer(reply)):
        with suppress(ValueError):
            return whole(text)
    start = _fenced(text)
    if start is not None:  # A fence marks the answer, so the prose around it does not count.
        first, *others = _in_fences(text, start)
        if any(other != first for other in others):
            raise ValueError("it is ambiguous: several JSON values in it are in code fences")
        return first
    found = list(_amid_prose(text))
    values = [value for value, source in found if not _CITATION.fullmatch(source)]
    match values or [value for value, _ in found]:
        case [value]:
            return value
        case []:
            raise ValueError("there is no JSON in it")
    raise ValueError("it is ambiguous: there are several JSON values in it, and no fence marks one")


def growing(reply: str) -> dict[str, Any] | list[Any] | None:
    """The object or array in an unfinished `reply` as far as it goes, or `None` if unknown."""
    text = _answer(reply)
    if "{" not in text and "[" not in text:
        return None
    start = 0 if text.startswith(("{", "[")) else _fenced(text)
    if start is None:
        openings = (opening.start() for opening in _OPENING.finditer(text))
        start = next((at for at in openings if not _CITATION.match(text, at)), len(text))
    with suppress(ValueError):  # `read` says what is wrong, once the reply is finished.
        value = so_far(text[start:])
        if isinstance(value, dict | list):
            return value
    return None


def _answer(reply: str) -> str:
    """`reply` without the thinking aloud that some models begin with, whose opening tag may have
    been in the prompt."""
    thought, tag, rest = reply.partition("</think>")
    opened = _PREAMBLE.match(reply)
    start = opened.end() if opened else 0
    is_unopened = bool(tag) and start <= len(thought)
    last_line = thought.rpartition("\n")[2]
    if is_unopened and not _in_a_string(last_line):  # A JSON string may quote the tag.
        return rest.lstrip()
    return reply[start:]


def _in_a_string(before: str) -> bool:
    """Whether a quote is still open, not counting those that are escaped."""
    return re.sub(r"\\.", "", before).count('"') % 2 == 1


def _fences(text: str, start: int) -> Iterator[re.Match[str]]:
    """The fences that may hold JSON. Every other is matched too, so that no run is read twice."""
    return (fence for fence in _FENCE.finditer(text, start) if fence["other"] is None)


def _fenced(text: str) -> int | None:
    """Where the JSON in a code fence starts. A fence inside a JSON string is not one."""
    fence = next(_fences(text, 0), None)
    if fence is None:
        return None
    opening = _OPENING.search(text, 0, fence.start())
    before = text[opening.start() : fence.start()] if opening else ""
    return None if _in_a_string(before) else fence.end()


def _in_fences(text: str, start: int) -> Iterator[Any]:
    """The value in the fence at `start`, and those in later ones."""
    while True:
        value, end = _complete(text, start)
        yield value
        closing = _CLOSING.match(text, end)
        assert closing is not None
        if not closing["fence"] and _OPENING.match(text, closing.end()):
            start = closing.end()  # Another value in the same fence.
            continue
        later = (fence.end() for fence in _fences(text, closing.end()))
        start = next((at for at in later if _OPENING.match(text, at)), 0)
        if not start:
            return


def _complete(text: str, start: int) -> tuple[Any, int]:
    value, end = value_at(text, start)
    if _GOES_ON.match(text, end):
        raise ValueError(f"the value at character {start} is a part of one that has no beginning")
    return value, end


def _amid_prose(text: str) -> Iterator[tuple[Any, str]]:
    """Each value and its source. A broken one raises, or a part of it could pass for the whole."""
    end = 0
    while opening := _OPENING.search(text, end):
        value, end = _complete(text, opening.start())
        yield value, text[opening.start() : end]
