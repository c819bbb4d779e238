"""A Python environment, known from its files: its version, and where it finds libraries."""

import ast
import json
import os
import re
import shutil
import site
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from lcel.check import CannotCheck

SITES = (
    "lib*/py*/site-packages",
    "[Ll]ib/site-packages",
    "local/lib/python*/dist-packages",
    "lib/python*/dist-packages",
)
# An editable install that has no folder to add leaves a module which maps names to paths.
FINDERS = ("__editable___*_finder.py", "_editable_impl_*.py")
MAPPED_PATH = re.compile(r"^(?:MAPPING\b.*?= *(\{.*\})|F\.map_module(\(.*\)))$", re.MULTILINE)
QUESTION = """
import json, site, sys
sites = [site.getusersitepackages()] + site.getsitepackages()
print(json.dumps([sys.executable, sys.version_info[:2], sites]))
"""


class Environment(NamedTuple):
    """`sites` hold the installed libraries. `folders` is `sys.path`, less the standard library."""

    prefix: Path
    version: tuple[int, int]
    sites: tuple[Path, ...]
    folders: tuple[Path, ...]

    def installed(self) -> set[str]:
        """The names of the libraries, other than those that are installed as editable."""
        return {name for folder in self.sites for name in importable(folder)}


def is_environment(folder: Path) -> bool:
    """Whether this is the top of a virtual environment, or of one of conda's."""
    return os.path.exists(folder / "pyvenv.cfg") or os.path.exists(folder / "conda-meta")


@cache
def read(prefix: Path) -> Environment:
    """The environment in this folder. Nothing in it is run."""
    prefix = Path(os.path.abspath(prefix))
    settings = _settings(prefix)
    version = _version(prefix, settings)
    sites = _sites(prefix, version)
    if settings.get("include-system-site-packages", "").lower() == "true":
        home = Path(settings.get("home", prefix))
        sites += _sites(home.parent if home.name == "bin" else home, version)
    return _environment(prefix, version, sites)


def around(interpreter: Path) -> Environment | None:
    """The environment of an interpreter. Links are not resolved: that would lead out of it."""
    prefix = next(filter(is_environment, interpreter.absolute().parents[:2]), None)
    return read(prefix) if prefix else None


def own() -> Environment:
    """The environment that runs this command."""
    users = [site.getusersitepackages()] if site.ENABLE_USER_SITE else []
    sites = map(Path, [*users, *site.getsitepackages()])
    return _environment(Path(sys.prefix), sys.version_info[:2], sites)


def named(given: str) -> Environment:
    """What `--python` names. It is started only if it is a program that no files describe."""
    place = Path(given).expanduser()
    if place.is_dir() and (found := read(place)).sites:
        return found
    program = shutil.which(place) or shutil.which(given)
    if not program:
        raise CannotCheck(
            f"--python got {given!r}, which is neither an interpreter nor an environment. "
            "Write, for example, --python .venv"
        )
    return around(Path(program)) or _ask(Path(os.path.abspath(program)))


@cache
def importable(folder: Path) -> dict[str, Path]:
    """The modules and the folders in a folder, by the names that would import them."""
    try:
        entries = [*os.scandir(folder)]
    except OSError:
        return {}
    folders = {each.name: folder / each.name for each in entries if os.path.isdir(each)}
    modules = {each.name[:-3]: folder / each.name for each in entries if each.name.endswith(".py")}
    # A package wins over a module of its name, and that over a folder with no `__init__.py`.
    rivals = folders.keys() & modules.keys()
    packages = {name: folders[name] for name in rivals if (folders[name] / "__init__.py").exists()}
    found = folders | modules | packages
    return {name: path for name, path in found.items() if name.isidentifier()}


def _ask(python: Path) -> Environment:
    # With -I -S it imports nothing of the project's, and runs no `.pth` file.
    command = [str(python), "-I", "-S", "-c", QUESTION]
    answer = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    try:
        real, (major, minor), sites = json.loads(answer.stdout.splitlines()[-1])
    except (IndexError, TypeError, ValueError):
        raise CannotCheck(f"{python} does not run as Python 3.\n{answer.stderr}") from None
    return around(Path(real)) or _environment(Path(real), (major, minor), map(Path, sites))


def _environment(prefix: Path, version: tuple[int, int], sites: Iterable[Path]) -> Environment:
    # `lib64` is often a link to `lib`.
    distinct = tuple(dict.fromkeys(each.resolve() for each in sites if each.is_dir()))
    added = map(Path, filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep)))
    folders = [*added, *(folder for each in distinct for folder in (each, *_editable(each)))]
    whole = (Path(os.path.abspath(each)) for each in folders)
    return Environment(prefix, version, distinct, tuple(dict.fromkeys(whole)))


def _settings(prefix: Path) -> dict[str, str]:
    pairs = (line.partition("=") for line in text_of(prefix / "pyvenv.cfg").splitlines())
    return {key.strip(): value.strip() for key, _, value in pairs}


def _version(prefix: Path, settings: dict[str, str]) -> tuple[int, int]:
    """conda also has a folder `python3.1`, which is a link, so the highest number counts."""
    clues = [settings.get("version", ""), settings.get("version_info", "")]
    clues += [each.name for each in prefix.glob("conda-meta/python-3.*.json")]
    if not any(clues):
        clues = [each.name for each in prefix.glob("lib/py*")]
    matches = (re.search(r"3\.(\d+)", clue) for clue in clues)
    minors = [int(match[1]) for match in matches if match]
    return (3, max(minors)) if minors else sys.version_info[:2]


def _sites(prefix: Path, version: tuple[int, int]) -> list[Path]:
    """An environment that was made again may still have the folder of an older Python."""
    found = [folder for pattern in SITES for folder in sorted(prefix.glob(pattern))]
    is_ours = re.compile(rf"[Ll]ib|python3|py[a-z]+3\.{version[1]}t?").fullmatch
    return [folder for folder in found if is_ours(folder.parent.name)]


def _editable(folder: Path) -> Iterator[Path]:
    """The folders that the `.pth` files of a site would add, if Python ran them."""
    for file in sorted(folder.glob("*.pth")):
        for line in text_of(file).splitlines():
            # A line that starts with `import` is code, which Python would run.
            is_path = line.strip() and not line.startswith(("#", "import ", "import\t"))
            if is_path and os.path.isdir(folder / line.rstrip()):
                yield folder / line.rstrip()
    for file in (file for pattern in FINDERS for file in sorted(folder.glob(pattern))):
        for name, path in _mapped(text_of(file)).items():
            top = Path(path).parent if path.endswith("__init__.py") else Path(path)
            # For `a.b`, the folder to search is the one that holds `a`.
            yield top.parents[min(name.count("."), len(top.parents) - 1)]


def _mapped(finder: str) -> dict[str, str]:
    paths: dict[str, str] = {}
    for mapping, pair in MAPPED_PATH.findall(finder):
        with suppress(SyntaxError, ValueError):  # Some other tool wrote it.
            paths.update(ast.literal_eval(mapping or f"[{pair}]"))
    return paths


def text_of(file: Path) -> str:
    """What a tool wrote in a file, or nothing if it is not there."""
    if not os.path.isfile(file) or not os.access(file, os.R_OK):
        return ""
    return file.read_text("utf-8-sig", "surrogateescape")
