"""What the plugin tells `lcel check`, and how the command reads it among mypy's messages.

With the error code `SURVEY` enabled, the plugin leaves notes, which mypy caches with a module's
errors. A `Subject` is a pipeline or a graph that it met. A `Place` is an expression whose type
comes from one, so that what mypy says of that expression is about the pipeline or the graph.
"""

import json
import re
from collections.abc import Iterable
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
    ours = [each for each in errors if each.code == PIPELINE or each.place in places]
    return ours, [*subjects.values()]


def is_failure(text: str, code: str | None) -> bool:
    """Whether an error of mypy's, other than a missing key, means that the code would raise."""
    vague = any(words in text for words in VAGUE) or SOME_MESSAGE.search(text)
    return code in FAILURES and not vague
