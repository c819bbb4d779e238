"""Pipelines that are built in one module and extended in another, as the modules are edited."""

import pytest

from tests.mypy import checkers

LIBRARY = """
from lcel import RunnableParallel, RunnablePassthrough
from lcel.llm import PromptTemplate

TEMPLATE = "{{question}} about {{{variable}}}"
prompt = PromptTemplate.from_template(TEMPLATE)
sized = RunnablePassthrough.assign(size=lambda row: len(row["question"]))
fan = RunnableParallel(loud=str.upper)

reused = PromptTemplate.from_template("{{a}} {{b}}")
reused = PromptTemplate.from_template("{{c}} {{d}}")
"""
APP = """
from typing import Any
from library import fan, prompt, reused, sized

def ask(question: str) -> str:
    return (sized | prompt).invoke({"question": question}).to_string()

plain: dict[str, Any] = fan.invoke("a")
reused.invoke({"c": 1, "d": 2})
"""
MISSING = [
    checkers.Error(
        "app",
        6,
        '"sized" needs key "topic", but the call gives only "question"  [pipeline]',
    )
]


def edits(folder, check):
    """What `check` reports at first, after an edit to each module, and after undoing it."""
    found = []
    for name, source in [
        ("library", LIBRARY.format(variable="size")),
        ("library", LIBRARY.format(variable="topic")),
        ("app", APP + "ask('again')\n"),
        ("library", LIBRARY.format(variable="size")),
    ]:
        checkers.write(folder, {name: source})
        found.append(check())
    return found


@pytest.fixture
def folder(tmp_path):
    checkers.write(tmp_path, {"app": APP})
    return tmp_path


def test_with_a_warm_cache(folder, cache):
    found = edits(folder, lambda: checkers.mypy(folder, ["app.py"], cache=cache))
    assert found == [[], MISSING, MISSING, []]


def test_under_the_daemon(folder):
    command = ["mypy.dmypy", "run", "--", *checkers.mypy_flags(folder, ".cache"), "app.py"]

    def check():
        return checkers.read_mypy(checkers.run(folder, *command).removeprefix("Daemon started\n"))

    try:
        assert edits(folder, check) == [[], MISSING, MISSING, []]
    finally:
        checkers.run(folder, "mypy.dmypy", "stop")
