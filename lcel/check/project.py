"""Checking a set of files: from their paths to all that there is to say of them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from lcel.check import config, discovery, environment, libraries, relevance, sources, syntax
from lcel.check.build import Runner
from lcel.check.environment import Environment
from lcel.check.modules import Layout
from lcel.check.sources import STAND_IN, Source
from lcel.check.syntax import Fault
from lcel.mypy import comments, survey
from lcel.mypy.catalogue import RULES
from lcel.mypy.survey import Extent, Finding, MypyMessage, Subject

ESSENTIAL_IMPORT = re.compile(
    rf"^([ \t]*)(?:from|import) +({'|'.join(libraries.ESSENTIAL)})\b", re.MULTILINE
)


class Spot(NamedTuple):
    """A place as people count it: in characters from 1, and ending before `end_column`.

    In a notebook, the lines are those of a `cell`. Line 0 stands for the whole file.
    """

    file: Path
    cell: int
    line: int
    column: int
    end_line: int
    end_column: int


class Report(NamedTuple):
    """`unchecked` has the reasons why files or cells were left out, and `slips` are in comments."""

    sources: dict[Path, Source]
    findings: list[tuple[Spot, Finding]]
    subjects: list[tuple[Spot, Subject]]
    unchecked: list[tuple[Spot, str]]
    slips: list[tuple[Spot, str]]
    notices: list[str]


def check(paths: Sequence[Path], python: str | None, caches: Path) -> Report:
    """What the plugin and mypy say about the pipelines, graphs and agents in these files."""
    report = Report({}, [], [], [], [], [])
    for where, files in _by_environment(paths, python).items():
        read = {path: sources.read(path) for path in files}
        notices = [*_about_libraries(read, where)]
        messages = _messages(read, where or environment.own(), caches, notices)
        _add(report, {path: read[path] for path in files}, survey.sift(messages))
        report.notices.extend(notices)
    for told in (report.findings, report.subjects, report.unchecked, report.slips):
        told.sort()
    return report


def forget() -> None:
    """Drop what is known of the disk, for a process that will check again."""
    for known in (config.of, discovery.of_project, environment.read, environment.importable):
        known.cache_clear()


def _by_environment(
    paths: Sequence[Path], python: str | None
) -> dict[Environment | None, list[Path]]:
    """Each project of a repository may have its own."""
    if python:
        return {environment.named(python): [*paths]}
    folders = {path.parent for path in paths}
    found = {folder: discovery.find(folder) for folder in folders}
    groups = defaultdict(list)
    for path in paths:
        groups[found[path.parent]].append(path)
    return groups


def _about_libraries(read: dict[Path, Source], where: Environment | None) -> Iterator[str]:
    """Say whose libraries are read. A file that needs one which nobody has gets that fault."""
    own = environment.own()
    lacking = libraries.lacking(where or own)
    missing = lacking & libraries.lacking(own)
    imported = set()
    for path, source in read.items():
        for indent, name in ESSENTIAL_IMPORT.findall(source.text):
            imported.add(name)
            if name in missing and not indent and not read[path].faults:  # Or it may be optional.
                reason = f"it imports {name}, which is not installed"
                read[path] = source._replace(faults=[Fault(0, reason)])

    if names := " and ".join(sorted(imported & missing)):
        yield (
            f"{(where or own).prefix} has no {names}, so what comes from there is unknown. "
            "Name the project's environment with --python, or install 'lcel[check]'."
        )
    if where and (names := " and ".join(sorted(imported & lacking - missing))):
        yield f"{where.prefix} has no {names}, so the command read its own copy."
    if not where and (names := " and ".join(sorted(imported - missing))):
        yield f"found no environment of the project's, so the command read its own copy of {names}."


def _messages(
    read: dict[Path, Source], where: Environment, caches: Path, notices: list[str]
) -> list[MypyMessage]:
    texts = {path: source.text for path, source in read.items() if source.text != STAND_IN}
    layout = Layout(texts, where)
    relevant = relevance.relevant(texts, layout.files_imported)
    # mypy will not see these, but one that is not Python is still named.
    for path in texts.keys() - relevant:
        if fault := syntax.fault(texts[path]):
            read[path] = read[path].without(fault)
    runner = Runner(read, where, caches)
    messages = [message for batch in layout.batches(relevant) for message in runner.messages(batch)]
    notices += runner.notices
    return messages


def _add(report: Report, given: dict[Path, Source], told: survey.Survey) -> None:
    """Add what was told of the given files. A module that they only import is not reported on."""
    report.sources.update(given)
    commented = {path: comments.read(source.written) for path, source in given.items()}
    for path, source in given.items():
        for line, reason in source.faults:
            spot = _line(path, source, line)
            report.unchecked.append((spot, reason))
        for directive in commented[path].directives:
            spot = _line(path, source, directive.line)
            report.slips.extend((spot, slip) for slip in _slips(directive))

    for place, reason in set(told.failures):
        if (path := Path(place.file)) in given:
            report.unchecked.append((_spot(place, given[path]), reason))
    for subject in set(told.subjects):
        if (path := Path(subject.place.file)) in given:
            subject = subject._replace(text=_with_cells(subject.text, given[path]))
            report.subjects.append((_spot(subject.place, given[path]), subject))
    for finding in _once_a_line(told.findings):
        place = finding.place
        path = Path(finding.place.file)
        if path not in given or finding.rule in config.of(path.parent).ignore:
            continue
        if not commented[path].silence(finding.rule, place.line, place.end_line):
            finding = finding._replace(message=_with_cells(finding.message, given[path]))
            report.findings.append((_spot(place, given[path]), finding))


def _with_cells(message: str, source: Source) -> str:
    """The plugin counts a notebook's lines straight through."""

    def in_its_cell(mention: re.Match[str]) -> str:
        origin = source.origin(int(mention[1]))
        return f"line {origin.line} of cell {origin.cell}"

    return re.sub(r"\bline (\d+)", in_its_cell, message) if source.origins else message


def _slips(directive: comments.Directive) -> Iterator[str]:
    if directive.verb not in ("ignore", "ignore-file"):
        yield f'"# lcel: {directive.verb}" means nothing. Write ignore[RULE] or ignore-file[RULE].'
        return
    for name in sorted(directive.rules - RULES.keys() - {comments.EVERY_RULE}):
        yield config.no_such_rule(name)


def _line(path: Path, source: Source, line: int) -> Spot:
    return _spot(Extent(str(path), line, 0, 0, 0), source)


def _once_a_line(findings: Iterable[Finding]) -> list[Finding]:
    """`state["n"] = state["n"] + 1` has the same mistake twice. The first is kept."""
    kept: dict[tuple[str, int, str, str], Finding] = {}
    for each in sorted(findings):
        kept.setdefault((each.place.file, each.place.line, each.severity, each.message), each)
    return [*kept.values()]


def _spot(place: Extent, source: Source) -> Spot:
    """A place that has no columns takes its whole line."""
    path = Path(place.file)
    lines = source.written.split("\n")
    if place.line < 1:
        return Spot(path, 0, 0, 0, 0, 0)
    line = min(place.line, len(lines))
    text = lines[line - 1]
    span = line, len(text) - len(text.lstrip()), line, len(text)
    if place.column and line <= place.end_line <= len(lines):
        told = line, place.column - 1, place.end_line, place.end_column
        span = syntax.in_characters(source.written, told)

    line, column, end_line, end_column = span
    # Only a notebook has origins.
    if not source.origins:
        return Spot(path, 0, line, column + 1, end_line, end_column + 1)
    start = source.origin(line)
    end = source.origin(end_line)
    column = column + start.shift
    end_column = end_column + end.shift
    return Spot(path, start.cell, start.line, column + 1, end.line, end_column + 1)
