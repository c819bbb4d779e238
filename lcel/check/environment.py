"""The project's Python: its version, and where it finds libraries."""

import json
import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path
from typing import NamedTuple

from lcel.check import CannotCheck

# Without these there is nothing to follow. Any other library that is missing is just unknown.
ESSENTIAL = {"langchain", "langchain_core", "langgraph"}
# `site` is run by hand, so that a `sitecustomize.py` in an editable project is not.
QUESTION = """
import json, site, sys
sys.modules["sitecustomize"] = sys.modules["usercustomize"] = site
standard = set(sys.path)
site.main()
print(json.dumps([sys.version_info[:2], [each for each in sys.path if each not in standard]]))
"""


class Environment(NamedTuple):
    """`folders` is `sys.path`, without the standard library."""

    python: Path
    version: tuple[int, int]
    folders: list[Path]

    def installed(self) -> set[str]:
        """The names of the libraries, other than those that are installed as editable."""
        sites = (each for each in self.folders if each.name in ("site-packages", "dist-packages"))
        return {name for site in sites for name in importable(site)}


def find(given: str | None, *, near: Path) -> Environment:
    """The environment that was given, or is active, or lies above `near`, or else runs this."""
    python = _interpreter(given) if given else _discover(near)
    if not python:
        raise CannotCheck(
            f"--python got {given!r}, which is neither an interpreter nor an environment. "
            "Write, for example, --python .venv"
        )
    # With -E, and away from the project, it can import nothing of the project's.
    command = [str(python), "-E", "-S", "-c", QUESTION]
    answer = subprocess.run(command, cwd=python.parent, capture_output=True, text=True)
    if answer.returncode or not answer.stdout:
        raise CannotCheck(f"{python} does not run as Python. Give --python.\n{answer.stderr}")
    (major, minor), folders = json.loads(answer.stdout.splitlines()[-1])
    added = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
    paths = [Path(os.path.abspath(each)) for each in (*added, *folders)]
    return Environment(python, (major, minor), paths)


@cache
def importable(folder: Path) -> dict[str, Path]:
    """The modules and the folders in a folder, by the names that would import them."""
    entries = [*folder.glob("*/"), *folder.glob("*.py"), *folder.glob("*/__init__.py")]
    paths = (each.parent if each.parent != folder else each for each in entries)
    return {name: path for path in paths if (name := path.name.removesuffix(".py")).isidentifier()}


def _discover(near: Path) -> Path | None:
    # pre-commit activates the hook's own environment, which is not the project's.
    active = None if "PRE_COMMIT" in os.environ else os.environ.get("VIRTUAL_ENV")
    above = (str(folder / name) for folder in near.parents for name in (".venv", "venv"))
    places = filter(None, [active, *above, os.environ.get("CONDA_PREFIX"), sys.executable])
    return next(filter(None, map(_interpreter, places)), None)


def _interpreter(place: str) -> Path | None:
    """Links are not resolved: that would lead out of a virtual environment."""
    inside = (os.path.join(place, each) for each in ("bin/python", "Scripts/python", "python"))
    found = next(filter(None, map(shutil.which, [*inside, place])), None)
    return Path(os.path.abspath(found)) if found else None
