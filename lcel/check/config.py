"""The settings under `[tool.lcel]`, in the nearest `pyproject.toml` that has that table."""

import tomllib
from collections.abc import Collection, Iterable
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import NamedTuple

from pathspec import GitIgnoreSpec

from lcel.check import CannotCheck
from lcel.mypy.catalogue import RULES

KEYS = ("exclude", "ignore")


class ProjectConfig(NamedTuple):
    """The rules to `ignore`, and the patterns to `exclude`, which start from `folder`."""

    folder: Path
    ignore: Collection[str]
    exclude: GitIgnoreSpec

    def excludes(self, file: Path) -> bool:
        return self.exclude.match_file(file.relative_to(self.folder))


@cache
def of(folder: Path) -> ProjectConfig:
    """The settings for the files in a folder. Those outside its repository do not count."""
    file = folder / "pyproject.toml"
    table = _table(file)
    if table is not None:
        return _checked(table, file)
    if (folder / ".git").exists() or folder == folder.parent:
        return _checked({}, file)
    return of(folder.parent)


def no_such_rule(name: str) -> str:
    """What to tell someone who wrote this for the name of a rule."""
    return f'no rule is named "{name}".{_suggestion(name, RULES)} `lcel rule` lists them.'


def _suggestion(name: str, names: Iterable[str]) -> str:
    close = get_close_matches(name.lower(), [*names], n=1)
    return f' Did you mean "{close[0]}"?' if close else ""


def _table(file: Path) -> object:
    saved = file.read_bytes() if file.is_file() else b""
    # A file that says nothing to us may be broken, as a template is. UTF-16 has zeros in a word.
    if b"lcel" not in saved.replace(b"\0", b""):
        return None
    try:
        tools = tomllib.loads(saved.decode("utf-8-sig")).get("tool")
    except ValueError as error:
        raise CannotCheck(f"{file} is not TOML in UTF-8: {error}") from error
    return tools.get("lcel") if isinstance(tools, dict) else None


def _checked(table: object, file: Path) -> ProjectConfig:
    where = f"{file}: [tool.lcel]"
    if not isinstance(table, dict):
        raise CannotCheck(f"{where} must be a table, but is {table!r}.")
    for key, value in table.items():
        if key not in KEYS:
            hint = _suggestion(key, KEYS)
            raise CannotCheck(f'{where} takes "exclude" and "ignore", but has "{key}".{hint}')
        if not isinstance(value, list) or not all(isinstance(each, str) for each in value):
            raise CannotCheck(f'{where} has {key} = {value!r}. Write a list: {key} = ["..."]')
    for name in table.get("ignore", []):
        if name not in RULES:
            raise CannotCheck(f"{where} ignore: {no_such_rule(name)}")
    try:
        exclude = GitIgnoreSpec.from_lines(map(_pattern, table.get("exclude", [])))
    except ValueError as error:
        raise CannotCheck(f"{where} exclude takes patterns as in .gitignore: {error}") from error
    return ProjectConfig(file.parent, table.get("ignore", []), exclude)


def _pattern(written: str) -> str:
    """People write paths here, such as `./old` and `old\\drafts`, which git would never match."""
    pattern = written.replace("\\", "/")
    return pattern.removeprefix(".") if pattern.startswith("./") else pattern
