"""Which files to check, and the Python that mypy is to see in each."""

import os
import re
from collections.abc import Iterator, Sequence
from importlib.util import decode_source
from pathlib import Path
from typing import NamedTuple

from mypy.fscache import FileSystemCache
from mypy.modulefinder import matches_gitignore

from lcel.check import CannotCheck, notebooks

# Comments that set up the project's own mypy, and could hide a whole file from ours.
MYPY_SETTING = re.compile(r"^# *(mypy:|type: *ignore)(?!.*\bpipeline\b).*", re.MULTILINE)


class Source(NamedTuple):
    """`is_rewritten` if the file holds other text. A notebook has a cell for each line."""

    text: str
    is_rewritten: bool
    cells: Sequence[notebooks.CellLine] = ()


def find(paths: Sequence[Path]) -> list[Path]:
    """The files that were named, and the project's own code in the folders that were."""
    found: set[Path] = set()
    for path in paths:
        if not path.exists():
            raise CannotCheck(f"{path} does not exist. Name Python files, notebooks or folders.")
        whole = Path(os.path.abspath(path))
        found.update(_walk(whole, FileSystemCache()) if path.is_dir() else [whole])
    if not found:
        raise CannotCheck(
            f"found no Python file or notebook in {', '.join(map(str, paths))}. To check a file "
            "that is hidden, ignored by git or in a virtual environment, give its name."
        )
    return sorted(found)


def read(path: Path) -> Source:
    """Raises `OSError`, `SyntaxError` or `ValueError` if the file holds no text to check."""
    if path.suffix == ".ipynb":
        text, cells = notebooks.as_python(path.read_bytes())
        return Source(MYPY_SETTING.sub("", text), True, cells)
    text, settings = MYPY_SETTING.subn("", decode_source(path.read_bytes()))
    return Source(text, settings > 0)


def _walk(folder: Path, disk: FileSystemCache) -> Iterator[Path]:
    for path in folder.iterdir():
        if path.name.startswith(".") or matches_gitignore(str(path), disk, verbose=False):
            continue
        if path.suffix in (".py", ".ipynb") and path.is_file():
            yield path
        elif path.is_dir() and not path.is_symlink() and not _holds_libraries(path):
            yield from _walk(path, disk)


def _holds_libraries(folder: Path) -> bool:
    is_environment = (folder / "pyvenv.cfg").exists() or (folder / "conda-meta").exists()
    return is_environment or folder.name in ("node_modules", "site-packages")
