"""What the plugin tells `lcel check`, and how the command reads it among mypy's messages.

With the error code `SURVEY` enabled, the plugin reports no errors. It leaves each fact as a note,
which mypy caches with the module that it was checking.
"""

import json
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple, TypeAlias

from mypy.options import Options

PIPELINE = "pipeline"
SURVEY = "pipeline-survey"

Severity: TypeAlias = Literal["error", "warning"]


class Extent(NamedTuple):
    """Where an expression starts and ends, counted as mypy prints it: from 1, ends included."""

    file: str
    line: int
    column: int
    end_line: int
    end_column: int


class MypyMessage(NamedTuple):
    """One of mypy's errors or notes. The file is an absolute path, and a note may have no code."""

    place: Extent
    severity: str
    text: str
    code: str | None


class Finding(NamedTuple):
    """What a rule has found. An error will raise, or loses data that is wanted."""

    place: Extent
    rule: str
    severity: Severity
    message: str


class Failure(NamedTuple):
    """The plugin failed on this file, or could not read it, so it is not checked in full."""

    place: Extent
    reason: str


class Subject(NamedTuple):
    """`text` says what it takes and gives, or if it is lost, where and what to annotate."""

    place: Extent
    kind: Literal["pipeline", "graph", "agent"]
    is_lost: bool
    text: str


class Survey(NamedTuple):
    """All that the plugin has told. A place may be in a module that the checked one imports."""

    findings: list[Finding]
    subjects: list[Subject]
    failures: list[Failure]


Fact: TypeAlias = Finding | Subject | Failure
FACTS = {kind.__name__: kind for kind in (Finding, Subject, Failure)}


def is_on(options: Options) -> bool:
    """Whether it is `lcel check` that runs mypy."""
    return SURVEY in options.enable_error_code


def noted(fact: Fact) -> str:
    """The text of the note that carries a fact."""
    return json.dumps({type(fact).__name__: fact})


def sift(messages: Iterable[MypyMessage]) -> Survey:
    """The facts among mypy's messages, each once."""
    facts = [*_facts(messages)]
    findings = (each for each in facts if isinstance(each, Finding))
    subjects = {each.place: each for each in facts if isinstance(each, Subject)}
    failures = {each for each in facts if isinstance(each, Failure)}
    return Survey(_distinct(findings), [*_outermost(subjects.values())], sorted(failures))


def _facts(messages: Iterable[MypyMessage]) -> Iterator[Fact]:
    for message in messages:
        if message.severity == "note" and message.text.startswith('{"'):
            ((kind, (place, *fields)),) = json.loads(message.text).items()
            yield FACTS[kind](Extent(*place), *fields)


def _distinct(findings: Iterable[Finding]) -> list[Finding]:
    """A node of several graphs may break a rule in each. It is told once, as an error if it is."""
    first: dict[tuple[Extent, str], Finding] = {}
    for finding in sorted(findings):
        first.setdefault((finding.place, finding.rule), finding)
    return [*first.values()]


def _outermost(subjects: Iterable[Subject]) -> Iterator[Subject]:
    """Leave out the pipelines that are written inside others."""
    reached = ("", 0, 0)
    for subject in sorted(subjects, key=_outer_first):
        end = (subject.place.file, subject.place.end_line, subject.place.end_column)
        if end > reached or subject.kind != "pipeline":
            yield subject
        if subject.kind == "pipeline":
            reached = max(reached, end)


def _outer_first(subject: Subject) -> tuple[str, int, int, int, int]:
    file, line, column, end_line, end_column = subject.place
    return file, line, column, -end_line, -end_column
