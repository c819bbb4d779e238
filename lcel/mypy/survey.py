"""What the plugin tells `lcel check`, and how the command reads it among mypy's messages.

With the error code `SURVEY` enabled, the plugin leaves notes, which mypy caches with a module's
errors. A `Subject` is a pipeline or a graph that it met. A `Place` is an expression whose type
comes from one, so that what mypy says of that expression is about the pipeline or the graph.
"""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

PIPELINE = "pipeline"
SURVEY = "pipeline-survey"

# The errors that mean that the code would raise. The others are about style, or about rules for
# TypedDicts that a row need not keep.
FAILURES = {"arg-type", "attr-defined", "call-arg", "call-overload", "index", "operator"}
FAILURES |= {"dict-item", "list-item", PIPELINE, "str-format", "type-var", "union-attr"}
KEY_ERRORS = ("has no key", "is not a valid TypedDict key")
# What mypy makes of values of mixed or unknown types, which says nothing about any one of them.
VAGUE = ('"object"', '"Any | None"', "overloaded function")
# The last message of a chat is a `BaseMessage`, whose kind the program knows from its place.
SOME_MESSAGE = re.compile(
    r'BaseMessage( \| Any)?" has no attribute "(\w*tool_call\w+|usage_metadata)"'
)
# A message's content may be blocks, and a value may be None, in ways that a program can rule out.
DOUBTFUL = re.compile(
    r'list\[str \| dict|str \| dict\[|"object"|(Item|type|got|for \S+ \(.*) ?"[^"]*\bNone\b'
)
ROW = re.compile(r"TypedDict\((\{[^()]*\})\)")
KEY = re.compile(r"(?:(?<=\{)|(?<=, ))'([^']*)'[?=]*:")


class Place(NamedTuple):
    """Where an expression starts and ends, counted as mypy prints it: from 1, ends included."""

    file: str
    line: int
    column: int
    end_line: int
    end_column: int


class Message(NamedTuple):
    """One of mypy's errors or notes. The file is an absolute path, and a note may have no code."""

    place: Place
    severity: str
    text: str
    code: str | None


class Subject(NamedTuple):
    """`text` says what it takes and gives, or if it is lost, where and what to annotate."""

    place: Place
    kind: Literal["pipeline", "graph"]
    is_lost: bool
    text: str


def noted(fact: Subject | Place) -> str:
    """The text of the note that carries a fact."""
    return json.dumps({type(fact).__name__: fact})


def sift(messages: Iterable[Message]) -> tuple[list[Message], list[Subject]]:
    """The errors that are about pipelines and graphs, and those pipelines and graphs."""
    errors, places, subjects = [], set(), {}
    for message in messages:
        if message.severity == "error":
            errors.append(message)
        elif message.text.startswith('{"Place": '):
            places.add(Place(*json.loads(message.text)["Place"]))
        elif message.text.startswith('{"Subject": '):
            place, *rest = json.loads(message.text)["Subject"]
            subjects[Place(*place)] = Subject(Place(*place), *rest)
    ours = [each for each in errors if each.code == PIPELINE or _counts(each, places)]
    return [each._replace(text=plain(each.text)) for each in ours], [*_outermost(subjects.values())]


def _counts(error: Message, places: set[Place]) -> bool:
    breaks = is_about_a_key(error.text) or is_failure(error.text, error.code)
    is_misdeclared = error.code in ("assignment", "return-value")
    return error.place in places and (breaks or is_misdeclared) and not DOUBTFUL.search(error.text)


def _outermost(subjects: Iterable[Subject]) -> Iterator[Subject]:
    """Leave out the pipelines that are written inside others."""
    reached = ("", 0, 0)
    for each in sorted(subjects, key=lambda each: (each.place[:3], -each.place[3], -each.place[4])):
        if (end := (each.place.file, each.place.end_line, each.place.end_column)) > reached:
            reached = end
            yield each


def is_about_a_key(text: str) -> bool:
    return any(words in text for words in KEY_ERRORS)


def plain(text: str) -> str:
    """A message of mypy's, with rows as the plugin writes them.

    >>> plain("got TypedDict({'tier'=: Any, 'n'?: int})")
    'got {tier: Any, n: int}'
    """
    while "TypedDict({" in text and (shorter := ROW.sub(r"\1", text)) != text:
        text = shorter
    return KEY.sub(r"\1:", text)


def is_failure(text: str, code: str | None) -> bool:
    """Whether an error of mypy's, other than a missing key, means that the code would raise."""
    vague = any(words in text for words in VAGUE) or SOME_MESSAGE.search(text)
    return code in FAILURES and not vague
