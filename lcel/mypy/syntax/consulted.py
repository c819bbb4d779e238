"""Keeping mypy's cache true when a module's errors depend on the text of another.

mypy checks a module again if the types of its imports change, but not if only a template or the
body of a node does. So a module's text is made a part of its interface, and a module that was read
becomes a dependency of its reader. mypy stores both with the errors, and nothing is kept beside it.
The daemon goes by neither, so it sees such an edit only when it next checks the reader.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache, lru_cache
from hashlib import sha256
from os.path import abspath
from pathlib import Path

from mypy.nodes import MypyFile
from mypy.options import Options
from mypy.util import correct_relative_import

from lcel.mypy.algebra.names import is_installed
from lcel.mypy.syntax.imports import names_imported


class _Build:
    """The modules that mypy has met so far. It adds to this mapping as it goes."""

    def __init__(self, modules: Mapping[str, MypyFile]) -> None:
        self._modules = modules
        # Without these two, each read would open every file that its module leads to.
        self._imports: dict[str, set[str]] = {}
        self._tied: dict[str, set[str]] = defaultdict(set)

    def tie(self, reader: str, module: str, options: Options) -> None:
        """What a text means depends on all that it imports, even if the reader never sees that."""
        if reader not in self._modules:
            return
        tied = self._tied[reader]
        pending = [module]
        while pending:
            name = pending.pop()
            if name in self._modules and name not in tied:
                tied.add(name)
                pending += self._imported_by(name, options)
        self._modules[reader].module_refs.update(tied)

    def _imported_by(self, name: str, options: Options) -> set[str]:
        if name not in self._imports:
            self._imports[name] = imports(self._modules[name], options)
        return self._imports[name]


_build = _Build({})


def begin() -> None:
    """A build starts. One process may make several, as a test or an editor's plugin does."""
    _as_first_read.cache_clear()


def meet(modules: Mapping[str, MypyFile]) -> None:
    """The build has found its modules, and has compared their fingerprints with the cache's."""
    global _build
    _build = _Build(modules)


def fingerprint(path: str, options: Options) -> str | None:
    """What mypy is to keep with a module. By itself it trusts a file's size and whole seconds."""
    if is_installed(path):
        return None
    return sha256(_source(path, options)).hexdigest()


def read(module: MypyFile, *, reader: str, options: Options) -> bytes:
    """The source of a module. The module `reader` depends on it from now on."""
    _build.tie(reader, module.fullname, options)
    return _source(module.path, options)


def imports(module: MypyFile, options: Options) -> set[str]:
    """mypy's cache does not list a module's imports. A name too many only costs a check."""
    names: set[str] = set()
    if is_installed(module.path):
        return names
    text = _source(module.path, options).decode("utf-8-sig", errors="replace")
    is_package = module.is_package_init_file()
    for dots, name in names_imported(text):
        absolute, _ = correct_relative_import(module.fullname, dots, name, is_package)
        names.update(_packages(absolute))
    return names


def _packages(name: str) -> Iterator[str]:
    """`a.b`, and then `a`."""
    while name:
        yield name
        name = name.rpartition(".")[0]


def _source(path: str, options: Options) -> bytes:
    path = abspath(path)
    path = _shadows(options).get(path, path)
    is_the_daemon = options.fine_grained_incremental  # Its one build outlasts many edits.
    return _on_disk(path) if is_the_daemon else _as_first_read(path)


@cache
def _as_first_read(path: str) -> bytes:
    """If a file is saved during a build, errors from one text must not be cached for another."""
    return _on_disk(path)


def _on_disk(path: str) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError:  # A package with no `__init__.py` has a folder for its path.
        return b""


@lru_cache(maxsize=1)
def _shadows(options: Options) -> dict[str, str]:
    return {abspath(real): shadow for real, shadow in options.shadow_file or ()}
