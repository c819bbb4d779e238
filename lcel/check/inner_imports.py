"""Reading the modules that a file imports inside its functions, though the file is not checked.

Of such a file, mypy drops the functions' bodies unread, imports and all. A template that a factory
imports in this way would be known only if the factory's file was given too.
"""

from pathlib import Path

from mypy.build import PRI_LOW
from mypy.nodes import MypyFile
from mypy.options import Options
from mypy.plugin import Plugin

from lcel.check.modules import ModuleGroup, files_along
from lcel.mypy.syntax import consulted


class InnerImports(Plugin):
    def __init__(self, options: Options, batch: ModuleGroup) -> None:
        super().__init__(options)
        self._given = batch.modules
        self._folders: list[Path] = [*batch.before, *batch.after]

    def get_additional_deps(self, file: MypyFile) -> list[tuple[int, str, int]]:
        if file.fullname in self._given:
            return []
        names = sorted(consulted.imports(file, self.options) - {file.fullname})
        return [(PRI_LOW, name, -1) for name in names if self._is_of_the_project(name)]

    def _is_of_the_project(self, name: str) -> bool:
        parts = name.split(".")
        return any(len([*files_along(parts, folder)]) == len(parts) for folder in self._folders)
