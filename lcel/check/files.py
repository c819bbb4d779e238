"""Which files to check."""

import os
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from pathspec import GitIgnoreSpec

from lcel.check import CannotCheck, config
from lcel.check.environment import is_environment

SUFFIXES = (".py", ".ipynb")
LIBRARY_FOLDERS = ("node_modules", "site-packages", "dist-packages", "__pypackages__")


def find(paths: Sequence[Path]) -> list[Path]:
    """The files that were named, and the project's own code in the folders that were."""
    found: set[Path] = set()
    for path in paths:
        if not path.exists():
            raise CannotCheck(f"{path} does not exist. Name Python files, notebooks or folders.")
        whole = Path(os.path.abspath(path))
        found.update(within(whole) if path.is_dir() else [whole])
    if not found:
        raise CannotCheck(
            f"found no Python file or notebook in {', '.join(map(str, paths))}. To check a file "
            "that is hidden, excluded, ignored by git or in a virtual environment, give its name."
        )
    return sorted(found)


def within(folder: Path) -> list[Path]:
    """The code in a folder. A folder that cannot be opened is listed, so that it gets named."""
    names = _listed_by_git(folder)
    files = _walk(folder) if names is None else _from_listing(folder, names)
    return [file for file in files if not config.of(file.parent).excludes(file)]


def _repository(folder: Path) -> Path | None:
    return next((each for each in (folder, *folder.parents) if (each / ".git").exists()), None)


def _is_skipped(folder: Path) -> bool:
    return folder.name.startswith(".") or folder.name in LIBRARY_FOLDERS or is_environment(folder)


def _listed_by_git(folder: Path) -> list[str] | None:
    """What is tracked or could be, or None if git cannot say it in full."""
    root = _repository(folder)
    git = shutil.which("git")
    # A `git` inside the checkout would be the project's own program.
    if not root or not git or Path(git).absolute().is_relative_to(root):
        return None
    # A checkout's config can name a program to watch its files, and one to fetch what it lacks.
    command = [git, "-c", "core.fsmonitor=", f"--git-dir={root / '.git'}", f"--work-tree={root}"]
    command += ["ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    # In a hook, git's variables describe the commit that is being made.
    variables = {key: value for key, value in os.environ.items() if not key.startswith("GIT_")}
    variables["GIT_ALLOW_PROTOCOL"] = "none"
    done = subprocess.run(
        command, cwd=folder, env=variables, stdin=subprocess.DEVNULL, capture_output=True
    )
    # git only warns of a folder that it cannot open.
    if done.returncode or done.stderr:
        return None
    return os.fsdecode(done.stdout).split("\0")[:-1]


def _from_listing(folder: Path, names: list[str]) -> Iterator[Path]:
    @cache
    def is_open(inner: Path) -> bool:
        return inner == folder or (is_open(inner.parent) and not _is_skipped(inner))

    for path in {folder / name for name in names} - {folder}:
        if path.name.startswith(".") or not is_open(path.parent):
            continue
        if not path.is_dir():
            if path.suffix.lower() in SUFFIXES and os.path.lexists(path):
                yield path
        elif is_open(path) and not path.is_symlink():  # It is a repository of its own.
            yield from within(path) if (path / ".git").exists() else _walk(path)


def _walk(folder: Path) -> Iterator[Path]:
    """Where git cannot help. pathspec agrees with git only on files, so every folder is entered."""
    root = _repository(folder) or folder
    patterns = cache(_gitignore)

    def is_ignored(path: Path) -> bool:
        # The nearest `.gitignore` that has a verdict decides.
        for above in path.parents:
            verdict = patterns(above).check_file(path.relative_to(above)).include
            if verdict is not None or above == root:
                return bool(verdict)
        return False

    closed: list[OSError] = []
    for parent, folders, names in os.walk(folder, onerror=closed.append):
        folders[:] = [name for name in folders if not _is_skipped(Path(parent, name))]
        for name in names:
            is_code = name.lower().endswith(SUFFIXES) and not name.startswith(".")
            if is_code and not is_ignored(Path(parent, name)):
                yield Path(parent, name)
    for error in closed:
        if not is_ignored(Path(error.filename, "any.py")):
            yield Path(error.filename)


def _gitignore(folder: Path) -> GitIgnoreSpec:
    """As for git, a file that cannot be read lists nothing, and a line that is no pattern."""
    spec = GitIgnoreSpec([])
    with suppress(OSError):
        saved = (folder / ".gitignore").read_bytes()
        for line in saved.decode("utf-8-sig", "surrogateescape").splitlines():
            with suppress(ValueError):
                spec += GitIgnoreSpec.from_lines([line])
    return spec
