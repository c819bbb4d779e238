"""Where the tools that make environments keep a project's. No tool is asked: that could run it."""

import os
import re
from base64 import urlsafe_b64encode
from collections.abc import Iterable, Iterator
from functools import cache
from hashlib import sha256
from pathlib import Path

from lcel.check import environment
from lcel.check.environment import Environment, is_environment, text_of

IN_THE_PROJECT = (".venv", "venv", "env", ".env", ".conda", ".pixi/envs/default")


def find(folder: Path) -> Environment | None:
    """The environment for the code in a folder: one that is active, or else its project's."""
    # pre-commit activates the hook's own environment, which is not the project's.
    active = None if "PRE_COMMIT" in os.environ else _first(_variable("VIRTUAL_ENV"))
    nearest = next(filter(None, map(of_project, (folder, *folder.parents))), None)
    return active or nearest or _first(_variable("CONDA_PREFIX"))


@cache
def of_project(root: Path) -> Environment | None:
    """The environment of a project that has its top here."""
    tools = (_uv, _pdm, _in_the_project, _poetry, _pipenv, _hatch, _conda)
    return _first(prefix for tool in tools for prefix in tool(root))


def _first(prefixes: Iterable[Path]) -> Environment | None:
    prefix = next(filter(is_environment, prefixes), None)
    return environment.read(prefix) if prefix else None


def _in_the_project(root: Path) -> Iterator[Path]:
    yield from (root / name for name in IN_THE_PROJECT)
    if any(os.path.exists(root / name) for name in (".git", "pyproject.toml", "requirements.txt")):
        yield from sorted(settings.parent for settings in root.glob("*/pyvenv.cfg"))


def _uv(root: Path) -> Iterator[Path]:
    if os.path.exists(root / "uv.lock"):
        yield from (root / each for each in _variable("UV_PROJECT_ENVIRONMENT"))


def _pdm(root: Path) -> Iterator[Path]:
    if interpreter := text_of(root / ".pdm-python").strip():
        yield from (root / interpreter).parents[:2]


def _poetry(root: Path) -> Iterator[Path]:
    if not os.path.exists(root / "pyproject.toml"):
        return
    configs = [*_variable("POETRY_CONFIG_DIR"), *_user_folders("pypoetry", "CONFIG", "~/.config")]
    written = [text_of(root / "poetry.toml"), *(text_of(each / "config.toml") for each in configs)]
    caches = [*_variable("POETRY_CACHE_DIR"), *_paths("cache-dir", written)]
    caches += _user_folders("pypoetry", "CACHE", "~/.cache")
    homes = [*_variable("POETRY_VIRTUALENVS_PATH"), *_paths("path", written)]
    homes += [each / name for each in caches for name in ("virtualenvs", "Cache/virtualenvs")]
    tag = _tag(os.path.normcase(root.resolve()))
    for home in homes:
        # A project may have one for each Python, and `poetry env use` notes its choice.
        chosen = re.search(rf'-{tag}"?\]\s*minor = "(.*?)"', text_of(root / home / "envs.toml"))
        yield from _newest((root / home).glob(f"*-{tag}-py{chosen[1] if chosen else '*'}"))


def _pipenv(root: Path) -> Iterator[Path]:
    if not os.path.exists(root / "Pipfile"):
        return
    homes = [*_variable("WORKON_HOME"), *_user_folders("virtualenvs", "DATA", "~/.local/share")]
    homes.append(Path(os.path.expanduser("~/.virtualenvs")))
    # To pipenv, a file of this name says which environment to use.
    if name := text_of(root / ".venv").strip():
        yield from (folder / name for folder in (root, *homes))
    for home in homes:
        notes = (root / home).glob("*/.project")
        ours = (note for note in notes if Path(text_of(note).strip()) in (root, root.resolve()))
        yield from _newest(note.parent for note in ours)


def _hatch(root: Path) -> Iterator[Path]:
    if not any(os.path.exists(root / name) for name in ("pyproject.toml", "hatch.toml")):
        return
    path = str(root.resolve())
    tags = {_tag(path), _tag(path.casefold())}  # It folds the case where the system does.
    for home in [*_variable("HATCH_DATA_DIR"), *_user_folders("hatch", "DATA", "~/.local/share")]:
        for folder in (each for tag in tags for each in home.glob(f"env/virtual/*/{tag}")):
            yield folder / folder.parent.name  # The default one has the project's name.
            yield from _newest(folder.iterdir())


def _conda(root: Path) -> Iterator[Path]:
    written = text_of(root / "environment.yml") or text_of(root / "environment.yaml")
    name = re.search(r"^name: *[\"']?([\w.-]+)", written, re.MULTILINE)
    if name:
        known = text_of(Path(os.path.expanduser("~/.conda/environments.txt"))).splitlines()
        yield from (prefix for prefix in map(Path, known) if prefix.name == name[1])


def _tag(path: str) -> str:
    """How poetry and hatch tell apart the projects of one name."""
    return urlsafe_b64encode(sha256(os.fsencode(path)).digest()).decode()[:8]


def _user_folders(tool: str, kind: str, on_linux: str) -> list[Path]:
    """Where a tool keeps its things of one kind, on Linux, macOS and Windows."""
    bases = _variable(f"XDG_{kind}_HOME") or [Path(on_linux)]
    bases += [Path("~/Library/Caches"), Path("~/Library/Application Support")]
    bases += [*_variable("LOCALAPPDATA"), *_variable("APPDATA")]
    return [Path(os.path.expanduser(base), tool) for base in bases]


def _paths(key: str, configs: list[str]) -> list[Path]:
    """The values of a key in some TOML files."""
    values = re.findall(rf"^(?:\w+\.)?{key} *= *[\"'](.+)[\"']", "\n".join(configs), re.MULTILINE)
    return [Path(os.path.expanduser(each)) for each in values]


def _variable(name: str) -> list[Path]:
    value = os.environ.get(name)
    return [Path(os.path.expanduser(value))] if value else []


def _newest(folders: Iterable[Path]) -> list[Path]:
    return sorted(folders, key=os.path.getmtime, reverse=True)
