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
        '"sized" needs key "topic", but the call gives only "question"  [missing-key]',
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


FILLING = """
from lcel.llm import PromptTemplate
from library import TEMPLATE

print()
PromptTemplate.from_template(TEMPLATE).invoke({"question": "Why?", "size": 4})
"""
SAVER = f"""
from pathlib import Path
from mypy.plugin import Plugin

class Saver(Plugin):
    def get_function_hook(self, fullname):
        if fullname == "builtins.print" and Path("save").exists():
            Path("library.py").write_text({LIBRARY.format(variable="topic")!r})

def plugin(version):
    return Saver
"""


def test_a_file_that_is_saved_during_a_run_leaves_nothing_wrong_in_the_cache(folder):
    def check():
        flags = checkers.mypy_flags(folder, ".cache")  # The other plugin would spoil a shared one.
        settings = folder / "mypy.ini"
        settings.write_text(settings.read_text().replace("lcel.mypy", "saver.py, lcel.mypy"))
        return checkers.read_mypy(checkers.run(folder, "mypy", *flags, "app.py"))

    checkers.write(folder, {"saver": SAVER, "library": LIBRARY.format(variable="size")})
    assert check() == []
    checkers.write(folder, {"app": FILLING})
    (folder / "save").touch()
    check()
    assert "topic" in (folder / "library.py").read_text()
    (folder / "save").unlink()
    checkers.write(folder, {"library": LIBRARY.format(variable="size")})
    assert check() == []


def test_under_the_daemon(folder):
    flags = checkers.mypy_flags(folder, ".cache", unread="")  # mypy's daemon crashes on those.
    command = ["mypy.dmypy", "run", "--", *flags, "app.py"]

    def check():
        return checkers.read_mypy(checkers.run(folder, *command).removeprefix("Daemon started\n"))

    try:
        assert edits(folder, check) == [[], MISSING, MISSING, []]
    finally:
        checkers.run(folder, "mypy.dmypy", "stop")


PARTS = """
from typing import TypedDict
from lcel.llm import PromptTemplate

TEXT = "About {{{variable}}}, in {{style}}"

class State(TypedDict):
    topic: str

def make_chain(model):
    return PromptTemplate.from_template(TEXT) | model

def choose(state):
    return {{"{key}": "tides"}}
"""
WHOLE = """
from typing import Any
from lcel.graph import StateGraph
from parts import State, choose, make_chain

def ask(model: Any) -> None:
    make_chain(model).invoke({"topic": "tides", "style": "verse"})

StateGraph(State).add_node(choose).set_entry_point("choose").compile()
"""


def test_an_edit_that_changes_no_type_reaches_the_modules_that_depend_on_it(tmp_path, cache):
    def check(**words):
        checkers.write(tmp_path, {"parts": PARTS.format(**words)})
        found = checkers.mypy(tmp_path, ["whole.py"], cache=cache)
        return [each.message for each in found if "untyped" not in each.message]

    checkers.write(tmp_path, {"whole": WHOLE})
    assert check(variable="topic", key="topic") == []
    assert check(variable="subject", key="topics") == [
        '"make_chain(model)" needs key "subject", but the call gives only "style" and "topic"'
        "  [missing-key]",
        '"choose" writes key "topics", but the state has only "topic" (nearest: "topic"), '
        f"at {tmp_path / 'parts.py'}:14  [dropped-write]",
    ]
    assert check(variable="topic", key="topic") == []


def test_the_command_places_an_error_in_the_module_of_the_node(tmp_path, cache):
    sources = {"parts": PARTS.format(variable="topic", key="topics"), "whole": WHOLE}
    found = checkers.lcel(tmp_path, checkers.write(tmp_path, sources), cache=cache)
    assert [each[:2] for each in found] == [("parts", 14)]
