"""Keeping mypy's cache true when a module's errors depend on the text of another.

mypy checks a module again if the types of its imports change, but not if only a template or the
body of a node does. So a module's text is made a part of its interface, and a module that was read
becomes a dependency of its reader. mypy stores both with the errors, and nothing is kept beside it.
"""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from hashlib import sha256
from os.path import abspath
from pathlib import Path

from mypy.nodes import MypyFile
from mypy.options import Options
from mypy.util import correct_relative_import

from lcel.mypy.syntax.imports import names_imported

INSTALLED = {"site-packages", "dist-packages"}


class _Build:
    """The modules that mypy has met so far. It adds to this mapping as it goes."""

    def __init__(self, modules: Mapping[str, MypyFile]) -> None:
        self.modules = modules
        self._by_path: dict[str, MypyFile] = {}

    def module_at(self, path: str) -> MypyFile | None:
        if path not in self._by_path:
            self._by_path = {module.path: module for module in self.modules.values()}
        return self._by_path.get(path)


_build = _Build({})


def begin(modules: Mapping[str, MypyFile]) -> None:
    """A build starts, and these will be its modules."""
    global _build
    _build = _Build(modules)


def fingerprint(path: str, options: Options) -> str | None:
    """What mypy is to keep with a module. By itself it trusts a file's size and whole seconds."""
    if _is_installed(path):
        return None
    return sha256(_source(path, options)).hexdigest()


def read(path: str, *, reader: str, options: Options) -> bytes:
    """The source of a file as mypy saw it. The module `reader` depends on it from now on."""
    module = _build.module_at(path)
    if module and reader in _build.modules:
        _build.modules[reader].module_refs.update(_with_imports(module, options))
    return _source(path, options)


def _with_imports(module: MypyFile, options: Options) -> set[str]:
    """What a text means depends on all that it imports, even if the reader never sees that."""
    reached = {module.fullname}
    pending = [module]
    while pending:
        importer = pending.pop()
        if _is_installed(importer.path):
            continue
        for name in _imports(importer.fullname, importer.path, _source(importer.path, options)):
            if name in _build.modules and name not in reached:
                reached.add(name)
                pending.append(_build.modules[name])
    return reached


@lru_cache(maxsize=4096)
def _imports(module: str, path: str, source: bytes) -> frozenset[str]:
    """mypy's cache does not list a module's imports. A name too many only costs a check."""
    is_package = Path(path).stem == "__init__"
    names: set[str] = set()
    for dots, name in names_imported(source.decode("utf-8-sig", errors="replace")):
        absolute, _ = correct_relative_import(module, dots, name, is_package)
        names.update(_packages(absolute))
    return frozenset(names)


def _packages(name: str) -> Iterator[str]:
    """`a.b`, and then `a`."""
    while name:
        yield name
        name = name.rpartition(".")[0]


def _is_installed(path: str) -> bool:
    return not INSTALLED.isdisjoint(re.split(r"[/\\]", path))


def _source(path: str, options: Options) -> bytes:
    try:
        return Path(_shadows(options).get(abspath(path), path)).read_bytes()
    except OSError:  # A package with no `__init__.py` has a folder for its path.
        return b""


@lru_cache(maxsize=1)
def _shadows(options: Options) -> dict[str, str]:
    return {abspath(real): shadow for real, shadow in options.shadow_file or ()}
