"""The module name of each file, judged by how the project imports it.

A project has no one `sys.path`: each script finds its siblings, and tests find `src/`. mypy has
one, so files that mean different things by one name go into different batches.
"""

import re
import sys
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, partial
from itertools import filterfalse, takewhile
from pathlib import Path
from typing import NamedTuple

from lcel.check.environment import Environment, importable
from lcel.check.libraries import ESSENTIAL
from lcel.mypy.syntax.imports import names_imported


class ModuleGroup(NamedTuple):
    """Files by module name, and the folders to search before the libraries and after them."""

    modules: dict[str, Path]
    before: list[Path]
    after: list[Path]


class Layout:
    """A file's top is the package or module with which its dotted name starts."""

    def __init__(self, texts: Mapping[Path, str], environment: Environment) -> None:
        self._installed = environment.installed()
        self._editable = [each for each in environment.folders if each not in environment.sites]
        self._surroundings = cache(partial(_surroundings, shared=_shared_folder(texts)))
        imports = {file: {*self._imports(file, text)} for file, text in texts.items()}
        imported = set[Path]().union(*imports.values())
        self._tops = {file: _top(file, imported) for file in texts}
        # In a package that is imported as one, `import redis` does not mean its own `redis.py`.
        outermost = {each for each in imported if each in (_top(each, imported), _package(each))}
        self._needs = {file: targets & outermost for file, targets in imports.items()}

    def batches(self, wanted: set[Path]) -> list[ModuleGroup]:
        """These files, in few batches."""
        by_root = defaultdict(list)
        for file, top in self._tops.items():
            by_root[top.parent].append(file)
        groups: list[list[Path]] = []
        for _, files in sorted(by_root.items()):
            # Each batch is a run of mypy, so folders share one where they can.
            group = next((each for each in groups if self._agree([*each, *files])), None)
            if group:
                group += files
            else:
                groups.append(files)
        batches = []
        for group in groups:
            modules = {name: file for name, file in self._names(group).items() if file in wanted}
            if modules:
                batches.append(ModuleGroup(modules, *self._folders(group)))
        return batches

    def files_imported(self, file: Path, text: str) -> Iterator[Path]:
        """Every file of the project that an import in this one may mean, under any search path."""
        for dots, name in set(names_imported(text)):
            folders = [*self._searched(file, name), *self._editable]
            if dots:
                folders = [_above(file, dots)]
                yield folders[0] / "__init__.py"
            for folder in folders:
                yield from files_along(name.split("."), folder)

    def _imports(self, file: Path, text: str) -> Iterator[Path]:
        """The tops of what a file imports from the project, taking the nearest of each name."""
        for dots, name in set(names_imported(text)):
            if dots:
                yield _package(_above(file, dots))
                continue
            found = _find(name, self._searched(file, name))
            if found and found != file and not self._shadows(found):
                yield found

    def _searched(self, file: Path, dotted: str) -> list[Path]:
        """Where to look for a name. It may start with that of a folder above the project."""
        folders = self._surroundings(file.parent)
        name, _, rest = dotted.partition(".")
        inner = rest.partition(".")[0]
        if name not in file.parts:
            return folders
        named = (each for each in file.parents if each.name == name and inner in importable(each))
        return [*folders, *(each.parent for each in named)]

    def _shadows(self, top: Path) -> bool:
        """Whether it has a library's name, without being a checkout of that library."""
        if top.stem in (*ESSENTIAL, "lcel"):
            return not (top / "py.typed").exists()
        is_library = top.stem in self._installed and not (top / "__init__.py").exists()
        return is_library or top.stem in sys.stdlib_module_names

    def _needed(self, files: list[Path]) -> set[Path]:
        return {top for file in files for top in self._needs[file] if not self._shadows(top)}

    def _folders(self, files: list[Path]) -> tuple[list[Path], list[Path]]:
        """Deepest first. One that would hide a library comes after the libraries."""
        tops = {*self._needed(files), *(self._tops[file] for file in files)}
        folders = sorted({top.parent for top in tops}, reverse=True)
        late = [each for each in folders if any(map(self._shadows, importable(each).values()))]
        return [each for each in folders if each not in late], late

    def _agree(self, files: list[Path]) -> bool:
        """Whether one search path gives each of these files what it imports."""
        before, after = self._folders(files)
        tops = (top for top in self._needed(files) if top.stem.isidentifier())
        return all(_is_first(top, [*before, *after]) for top in tops)

    def _names(self, files: list[Path]) -> dict[str, Path]:
        """Nothing can import a file whose name is taken, so it may have any other."""
        owners = {top.stem: top for top in self._needed(files)}
        modules: dict[str, Path] = {}
        for file in files:
            top = self._tops[file]
            name = re.sub(r"\W", "_", top.stem)
            if self._shadows(top):
                # Under its own name, a `random.py` would be what `import random` finds.
                name += "_"
            # Scripts in two folders may share a name. The suffix is the same in each run, for the
            # cache.
            while owners.setdefault(name, top) != top:
                name += f"_{zlib.crc32(bytes(top)):x}"
            parts = [name, *file.relative_to(top).parts]
            dotted = ".".join(part.removesuffix(".py").replace(".", "_") for part in parts)
            module = dotted.removesuffix(".__init__")
            while modules.setdefault(module, file) != file:
                module += "_"
        return modules


def is_project(folder: Path) -> bool:
    """Whether a folder is the top of a project."""
    return any((folder / name).exists() for name in (".git", "pyproject.toml", "setup.py"))


def _above(file: Path, dots: int) -> Path:
    return file.parents[min(dots, len(file.parents)) - 1]


def files_along(parts: list[str], folder: Path) -> Iterator[Path]:
    """The files that Python runs to import a dotted name from a folder."""
    for part in parts:
        found = importable(folder).get(part)
        if not found:
            return
        yield found if found.suffix == ".py" else found / "__init__.py"
        folder = found


def _top(file: Path, imported: set[Path]) -> Path:
    """The outermost thing around a file that is imported, or else its package."""
    return next((each for each in [*file.parents[::-1], file] if each in imported), _package(file))


def _package(path: Path) -> Path:
    """The outermost of the packages directly around a path, or the path if there is none."""
    return [path, *takewhile(_is_package, path.parents)][-1]


def _is_package(folder: Path) -> bool:
    # A stray `src/__init__.py` is common, and nobody means `src` as their package by it.
    return folder.name.isidentifier() and folder.name != "src" and (folder / "__init__.py").exists()


def _shared_folder(files: Iterable[Path]) -> Path | None:
    """The deepest folder that holds all these files."""
    folders = {file.parent for file in files}
    above = [{folder, *folder.parents} for folder in folders]
    # A folder sorts after all that hold it.
    return max(set.intersection(*above) if above else (), default=None)


def _surroundings(folder: Path, shared: Path | None) -> list[Path]:
    """The folders from this one up to its project's, each with its `src`. Packages come last."""
    above = [folder, *folder.parents]
    outside_packages = next(filterfalse(_is_package, above))
    # Where nothing marks a project, it is the current folder, or else the one that was given.
    unmarked = Path.cwd() if Path.cwd() in above else min(shared or folder, outside_packages)
    root = next(filter(is_project, above), unmarked)
    folders = [each for each in above if each.is_relative_to(root)] + [outside_packages]
    return sorted((path for each in folders for path in (each, each / "src")), key=_is_package)


def _named(name: str, folders: Iterable[Path]) -> list[Path]:
    return [importable(each)[name] for each in folders if name in importable(each)]


def _find(dotted: str, folders: Iterable[Path]) -> Path | None:
    """The nearest top for a name. A mere folder, as `tests/core` is, must have what is wanted."""
    name, _, rest = dotted.partition(".")
    tops = _named(name, folders)
    inner = rest.partition(".")[0]
    likely = [top for top in tops if not _is_mere_folder(top) or inner in importable(top)]
    return next(iter(likely or tops), None)


def _is_first(top: Path, folders: Iterable[Path]) -> bool:
    """Whether a search finds this top. A package or a module wins over any mere folder."""
    rivals = _named(top.stem, folders)
    if not _is_mere_folder(top):
        rivals = [*filterfalse(_is_mere_folder, rivals)]
    return rivals[:1] == [top]


def _is_mere_folder(top: Path) -> bool:
    return top.suffix != ".py" and "__init__" not in importable(top)
