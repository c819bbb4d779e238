"""What the plugin tells `lcel check`, and how the command reads it among mypy's messages.

With the error code `SURVEY` enabled, the plugin leaves notes, which mypy caches with a module's
errors. A `Subject` is a pipeline or a graph that it met. A `Place` is an expression whose type
comes from one, so that what mypy says of that expression is about the pipeline or the graph.
"""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from lcel.mypy.algebra.failures import is_misuse, with_plain_rows

PIPELINE = "pipeline"
SURVEY = "pipeline-survey"

CAUSE = re.compile(r"(.*), at (.+):(\d+)", re.DOTALL)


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


class Finding(NamedTuple):
    """What a rule has found. An error will raise, or loses data that is wanted."""

    place: Place
    rule: str
    severity: Literal["error", "warning"]
    message: str


class Failure(NamedTuple):
    """The plugin failed on this file, or could not read it, so it is not checked in full."""

    place: Place
    reason: str


class Subject(NamedTuple):
    """`text` says what it takes and gives, or if it is lost, where and what to annotate."""

    place: Place
    kind: Literal["pipeline", "graph"]
    is_lost: bool
    text: str


class Survey(NamedTuple):
    """All that the plugin has told. A place may be in a module that the checked one imports."""

    findings: list[Finding]
    subjects: list[Subject]
    failures: list[Failure]


def noted(fact: Subject | Place) -> str:
    """The text of the note that carries a fact."""
    return json.dumps({type(fact).__name__: fact})


def sift(messages: Iterable[Message]) -> Survey:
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
    ours = [
        each._replace(text=with_plain_rows(each.text))
        for each in errors
        if each.code == PIPELINE or (each.place in places and is_misuse(each.text, each.code))
    ]
    findings = [
        Finding(each.place, "missing-key", "error", each.text) for each in map(_at_its_cause, ours)
    ]
    return Survey(findings, [*_outermost(subjects.values())], [])


def _at_its_cause(error: Message) -> Message:
    """mypy keeps an error in the module that it checks, so the text may name a line of another."""
    if not (named := CAUSE.fullmatch(error.text)):
        return error
    return error._replace(place=Place(named[2], int(named[3]), 0, 0, 0), text=named[1])


def _outermost(subjects: Iterable[Subject]) -> Iterator[Subject]:
    """Leave out the pipelines that are written inside others."""
    reached = ("", 0, 0)
    for each in sorted(subjects, key=lambda each: (each.place[:3], -each.place[3], -each.place[4])):
        if (end := (each.place.file, each.place.end_line, each.place.end_column)) > reached:
            reached = end
            yield each
