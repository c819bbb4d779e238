"""What the command prints."""

import json
import os
import sys
from pathlib import Path

from lcel.check.project import Report, Spot
from lcel.mypy.survey import Finding

# GitHub reads a line as a command. Its properties end at a colon or a comma.
IN_TEXT = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
IN_PROPERTY = IN_TEXT | str.maketrans({":": "%3A", ",": "%2C"})


def show(report: Report, form: str, *, explain: bool) -> None:
    """Print the findings, and last a line that counts them. What hindered goes to stderr."""
    for notice in report.notices:
        print(f"lcel check: {notice}", file=sys.stderr)
    for spot, slip in report.slips:
        print(f"lcel check: {_where(spot)}: {slip}", file=sys.stderr)
    for spot, reason in report.unchecked:
        print(f"lcel check: could not check {_where(spot)}: {reason}", file=sys.stderr)

    prose = sys.stderr if form == "json" else sys.stdout
    for spot, subject in report.subjects if explain else []:
        kind = f"lost {subject.kind}" if subject.is_lost else subject.kind
        print(f"{_where(spot)}: note: {kind}: {subject.text}", file=prose)
    if form == "json":
        print(json.dumps([_record(*each) for each in report.findings], indent=2))
    else:
        written = _annotation if form == "github" else _text
        for spot, finding in report.findings:
            print(written(spot, finding))
    print(_summary(report, explain), file=prose)


def _text(spot: Spot, finding: Finding) -> str:
    return f"{_where(spot)}: {finding.severity}: {finding.message}  [{finding.rule}]"


def _record(spot: Spot, finding: Finding) -> dict[str, object]:
    place = spot._asdict() | {"file": _short(spot.file), "cell": spot.cell or None}
    return place | {"severity": finding.severity, "rule": finding.rule, "message": finding.message}


def _annotation(spot: Spot, finding: Finding) -> str:
    """GitHub counts the lines of a notebook's JSON, so there only the text tells the place."""
    file = Path(_short(spot.file, _checkout(spot.file))).as_posix().translate(IN_PROPERTY)
    line = 1 if spot.cell else spot.line
    text = _text(spot, finding).translate(IN_TEXT)
    return f"::{finding.severity} file={file},line={line},title=lcel check::{text}"


def _checkout(file: Path) -> Path | None:
    """GitHub's paths start at the top of the repository, wherever the command is run."""
    tops = [folder for folder in file.parents if (folder / ".git").exists()]
    workspace = os.environ.get("GITHUB_WORKSPACE")
    if not workspace:
        return tops[0] if tops else None
    inside = [top for top in tops if top.resolve().is_relative_to(Path(workspace).resolve())]
    return inside[-1] if inside else Path(workspace)


def _where(spot: Spot) -> str:
    cell = f":cell {spot.cell}" if spot.cell else ""
    line = f":{spot.line}" if spot.line else ""
    return f"{_short(spot.file)}{cell}{line}"


def _short(file: Path, start: Path | None = None) -> str:
    start = start or Path.cwd()
    return str(file.relative_to(start) if start in file.parents else file)


def _summary(report: Report, explain: bool) -> str:
    severities = [finding.severity for _, finding in report.findings]
    found = [_count(severities.count("error"), "error")]
    if "warning" in severities:
        found.append(_count(severities.count("warning"), "warning"))

    kinds = [subject.kind for _, subject in report.subjects if not subject.is_lost]
    followed = [_count(kinds.count(kind), kind) for kind in ("pipeline", "graph")]
    if agents := kinds.count("agent"):
        followed.append(_count(agents, "agent"))
    lost = len(report.subjects) - len(kinds)
    advice = " (--explain says why)" if lost and not explain else ""
    return (
        f"{_listing(found)} in {_coverage(report)}. "
        f"Followed {_listing(followed)}, lost {lost}{advice}."
    )


def _coverage(report: Report) -> str:
    files = {spot.file for spot, _ in report.unchecked if not spot.cell}
    cells = {(spot.file, spot.cell) for spot, _ in report.unchecked if spot.file not in files}
    checked = _count(len(report.sources) - len(files), "file")
    if not cells:
        return f"{checked}, and {len(files)} not checked" if files else checked
    left_out = [_count(len(files), "file")] if files else []
    return f"{checked}, and {_listing([*left_out, _count(len(cells), 'cell')])} not checked"


def _listing(parts: list[str]) -> str:
    *others, last = parts
    return f"{', '.join(others)} and {last}" if others else last


def _count(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number} {noun}s"
