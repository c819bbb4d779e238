"""A project on disk, and the command run on it as a user would."""

import json
import os
import re
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path
from textwrap import dedent
from typing import NamedTuple

from tests.support import ROOT, activated

LIBRARIES = Path(sysconfig.get_path("purelib"))
PROMPT = "from lcel.llm import PromptTemplate; prompt = PromptTemplate.from_template('{topic}')\n"
GOOD_CALL = "prompt.invoke({'topic': 'cats'})\n"
BAD_CALL = "prompt.invoke({'topc': 'cats'})\n"
SOUND = PROMPT + GOOD_CALL
BROKEN = PROMPT + BAD_CALL
# Line 9 misspells a key of the state.
APPLICATION = """\
from typing import TypedDict
from langgraph.graph import END, START, StateGraph

class State(TypedDict):
    topic: str
    joke: str

def write(state: State):
    return {"joke": state["topc"]}

builder = StateGraph(State)
builder.add_node("write", write)
builder.add_edge(START, "write")
builder.add_edge("write", END)
graph = builder.compile()
"""


class Outcome(NamedTuple):
    status: int
    stdout: str
    stderr: str

    @property
    def places(self):
        return re.findall(r"(?m)^(.+?): error: ", self.stdout + self.stderr)

    @property
    def unchecked(self):
        return re.findall(r"(?m)^lcel check: could not check (.+?): ", self.stderr)

    @property
    def summary(self):
        return self.stdout.splitlines()[-1]


class Project(NamedTuple):
    root: Path
    caches: Path

    def write(self, files):
        for name, content in files.items():
            (path := self.root / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else dedent(content).encode())

    def check(self, *arguments, cwd=".", lcel=(sys.executable, "-m", "lcel"), **variables):
        """Run `lcel check`, with the tests' environment active unless `variables` says not."""
        outcome = self.run(*lcel, "check", *arguments, cwd=cwd, **variables)
        assert (outcome.status == 1) == bool(outcome.places), outcome
        return outcome

    def findings(self, *arguments):
        outcome = self.run(sys.executable, "-m", "lcel", "check", "--format=json", *arguments)
        return json.loads(outcome.stdout)

    def run(self, *command, cwd=".", **variables):
        env = self.variables() | variables
        done = subprocess.run(
            command, cwd=self.root / cwd, env=env, capture_output=True, text=True, timeout=300
        )
        assert "Traceback" not in done.stderr, done.stderr
        return Outcome(done.returncode, done.stdout, done.stderr)

    def variables(self):
        return activated() | {"XDG_CACHE_HOME": self.caches, "PYTHONPATH": search_path()}


def notebook(*sources, **metadata):
    """The first cell is text."""
    cells = [{"cell_type": "code", "source": each.splitlines(keepends=True)} for each in sources]
    title = {"cell_type": "markdown", "source": "# A title"}
    return json.dumps({"metadata": metadata, "cells": [title, *cells]}).encode()


def search_path(*folders):
    """A `PYTHONPATH` that adds these folders to the lcel and the mypy under test."""
    return os.pathsep.join(map(str, [ROOT, os.environ.get("PYTHONPATH", ROOT), *folders]))


def environment(folder, *, libraries=lambda name: False):
    """Make a virtual environment with some of this one's libraries. Gives its `site-packages`."""
    venv.create(folder, symlinks=True)
    [site] = folder.glob("lib/*/site-packages")
    for library in LIBRARIES.iterdir():
        if libraries(library.name):
            (site / library.name).symlink_to(library)
    return site


def with_hook(statement):
    """The command, with mypy made to run a statement at each call of a function `name`."""
    program = f"""\
        import itertools, os, sys
        from lcel.__main__ import main
        from lcel.check.settings import Freshness
        calls = itertools.count()
        def hook(self, name):
            {statement}
        Freshness.get_function_hook = hook
        sys.exit(main())
    """
    return [sys.executable, "-P", "-c", dedent(program)]
