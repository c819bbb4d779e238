"""What the command prints."""

import sys
from io import TextIOWrapper
from pathlib import Path

from lcel.check.build import Findings
from lcel.mypy.survey import PIPELINE, Place

# GitHub reads a line as a command. Its properties end at a colon or a comma.
IN_TEXT = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
IN_PROPERTY = IN_TEXT | str.maketrans({":": "%3A", ",": "%2C"})


def show(findings: Findings, *, explain: bool, github: bool) -> None:
    """Print the findings, and last a line that counts them. Unchecked files go to stderr."""
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A pipe on Windows is not UTF-8.
    for place, _, reason, _ in findings.unchecked.values():
        print(f"lcel check: could not check {_where(place, findings)}: {reason}", file=sys.stderr)
    for place, kind, is_lost, text in findings.subjects if explain else []:
        print(f"{_where(place, findings)}: note: {'lost ' * is_lost}{kind}: {text}")
    for place, _, _, text in findings.errors:
        line = f"{_where(place, findings)}: error: {text}  [{PIPELINE}]"
        print(_annotation(place, line) if github else line)
    print(_summary(findings, explain))


def _where(place: Place, findings: Findings) -> str:
    source = findings.sources.get(Path(place.file))
    if source and source.cells and place.line:
        cell, line = source.cells[min(place.line, len(source.cells)) - 1]
        return f"{_short(place.file)}:cell {cell}:{line}"
    return f"{_short(place.file)}:{place.line}" if place.line else _short(place.file)


def _short(file: str) -> str:
    return str(Path(file).relative_to(Path.cwd())) if Path.cwd() in Path(file).parents else file


def _annotation(place: Place, text: str) -> str:
    """GitHub counts the lines of a notebook's JSON, so there only the text tells the place."""
    file = Path(_short(place.file)).as_posix().translate(IN_PROPERTY)
    line = 1 if file.endswith(".ipynb") else place.line
    return f"::error file={file},line={line},title=lcel check::{text.translate(IN_TEXT)}"


def _summary(findings: Findings, explain: bool) -> str:
    checked = _count(len(findings.sources.keys() - findings.unchecked.keys()), "file")
    unchecked = f", and {len(findings.unchecked)} not checked" if findings.unchecked else ""
    followed = [each.kind for each in findings.subjects if not each.is_lost]
    pipelines, graphs = (_count(followed.count(kind), kind) for kind in ("pipeline", "graph"))
    lost = len(findings.subjects) - len(followed)
    advice = " (--explain says why)" if lost and not explain else ""
    return (
        f"{_count(len(findings.errors), 'error')} in {checked}{unchecked}. "
        f"Followed {pipelines} and {graphs}, lost {lost}{advice}."
    )


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"
