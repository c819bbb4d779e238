"""The programs in docs/examples, run as a user would."""

import re

import pytest

from tests.llm.server import asks, says
from tests.support import ROOT, run_python

EXAMPLES = ROOT / "docs/examples"


def test_the_quickstart_runs_and_shows_the_bug(tmp_path):
    (notes := tmp_path / "notes.txt").write_bytes("\ufeff\r\nPlain 潮 words\r\n".encode())
    shown = run_python("-X", "utf8", EXAMPLES / "quickstart.py", notes, ROOT / "README.md")
    assert "notes.txt: Plain 潮 words (3 words" in shown
    assert "README.md: lcel" in shown
    (error,) = (line for line in shown.splitlines() if ": error: " in line)
    assert '"describe" needs key "title"' in error


def test_retrieval_streams_its_sources_and_then_the_answer(tmp_path, server):
    (notes := tmp_path / "notes.txt").write_text("Owls hunt at night.\n\nBees dance.")
    command = EXAMPLES / "retrieval.py", "When do OWLS hunt?", notes
    assert run_python(*command) == "Source: notes.txt, paragraph 1\nOwls hunt at night.\n"
    server.script.append(says("At ", "night."))
    assert run_python(*command, "--url", server.url).endswith("paragraph 1\nAt night.\n")


def test_the_tool_loop_answers_or_stops_at_its_limit(server):
    assert run_python(EXAMPLES / "tool_loop.py").endswith("1416 hours.\n")
    server.script += [says(calls=[asks("multiply", '{"a": 1}'), asks("multiply", "{", "c2")])] * 2
    with pytest.raises(AssertionError, match="No answer after 2 steps"):
        run_python(EXAMPLES / "tool_loop.py", "--steps", 2, "--url", server.url)
    assert [each["role"] for each in server.requests[1]["messages"][2:]] == ["tool", "tool"]


@pytest.mark.parametrize(("steps", "partial"), [(20, False), (7, True)])
def test_the_weekly_report_pauses_and_resumes_in_a_new_process(tmp_path, steps, partial):
    command = EXAMPLES / "weekly_report.py", (folder := tmp_path / "team")
    draft = run_python(*command, "--steps", steps)
    assert "south is down from 80 to 50" in draft
    assert ("PARTIAL" in draft, "supplier is late" in draft) == (partial, not partial)
    assert not (folder / "report.md").exists()
    assert run_python(*command, "--answer", "Yes").startswith("Published")
    assert draft.startswith((folder / "report.md").read_text())


def test_the_examples_pass_strict_mypy_without_a_cast_or_an_ignore(tmp_path):
    assert run_python("-m", "mypy", "--cache-dir", tmp_path, EXAMPLES).startswith("Success")
    sources = "".join(path.read_text("utf-8") for path in EXAMPLES.glob("*.py"))
    assert not re.search(r"\bcast\b|type: ignore", sources)
