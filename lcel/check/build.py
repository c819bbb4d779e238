"""Running mypy, and going on past the files that stop it."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from mypy.build import BuildResult, build
from mypy.errors import CompileError
from mypy.modulefinder import BuildSource

from lcel.check import CannotCheck, files, settings
from lcel.check.environment import ESSENTIAL, Environment, importable
from lcel.check.modules import Batch, Layout
from lcel.mypy.survey import PIPELINE, Finding, Message, Place, Subject, sift

MESSAGE = re.compile(r"(.+?)((?::\d+)*): (error|note): (.*?)(?:  \[([\w-]+)\])?", re.DOTALL)
TWO_NAMES = re.compile(r'found twice under different module names: "(.+?)" and "(.+?)"')
IGNORED = re.compile(rf"# *type: *ignore\[([^]]*, *)?{PIPELINE} *[],]")
# In the place of a file that cannot be read: whatever is imported from it is unknown.
STAND_IN = "def __getattr__(name): ...\n"


class Findings(NamedTuple):
    """`unchecked` has the files that could not be read, each with the reason."""

    sources: dict[Path, files.Source]
    errors: list[Finding]
    subjects: list[Subject]
    unchecked: dict[Path, Message]


def check(paths: list[Path], environment: Environment, caches: Path) -> Findings:
    """What the plugin and mypy say about the pipelines and graphs in these files."""
    sources, unchecked = {}, {}
    for path in paths:
        try:
            sources[path] = files.read(path)
        except (OSError, SyntaxError, ValueError) as error:
            unchecked[path] = Message(Place(str(path), 0, 0, 0, 0), "error", str(error), None)
    layout = Layout({path: each.text for path, each in sources.items()}, environment.installed())
    rewritten = {path: each.text for path, each in sources.items() if each.is_rewritten}
    messages: list[Message] = []
    with _cache(caches, environment) as cache:
        for batch in layout.batches():
            result = _build(batch, environment, cache, rewritten, unchecked)
            _require_essentials(result, batch, environment)
            messages += _parsed(result.errors)
    errors, subjects, _ = sift(messages)
    return Findings(
        sources,
        sorted({each for each in errors if _is_wanted(each, sources)}, key=lambda each: each[:3]),
        sorted(each for each in subjects if Path(each.place.file) in sources),
        {path: unchecked[path] for path in paths if path in unchecked},
    )


def _build(
    batch: Batch,
    environment: Environment,
    cache: Path,
    rewritten: dict[Path, str],
    unchecked: dict[Path, Message],
) -> BuildResult:
    """Each time that a file stops mypy, add it to `unchecked` and start again without it."""
    sources = [BuildSource(str(path), name) for name, path in batch.modules.items()]
    while True:
        options = settings.configure(batch, environment, cache)
        texts = rewritten | dict.fromkeys(unchecked, STAND_IN)
        try:
            with TemporaryDirectory() as scratch:
                options.shadow_file = []
                for number, (path, text) in enumerate(texts.items()):
                    (copy := Path(scratch, str(number))).write_text(text, "utf-8")
                    options.shadow_file.append([str(path), str(copy)])
                # Given a folder to search, mypy does not search the current one.
                return build(sources, options, scratch, extra_plugins=[settings.Freshness(options)])
        except CompileError as error:
            if names := TWO_NAMES.search("\n".join(error.messages)):
                sources.append(BuildSource(None, names[2], f"from {names[1]} import *"))
            elif (cause := _cause(error, batch)) and Path(cause.place.file) not in unchecked:
                unchecked[Path(cause.place.file)] = cause
            else:
                raise CannotCheck(f"mypy could not go on. It said {error.messages[-3:]}") from error


def _cause(error: CompileError, batch: Batch) -> Message | None:
    """The error that stopped mypy. Only its module is named, so its code must tell it apart."""
    module = error.module_with_blocker
    path = module and str(batch.modules.get(module) or Path(*module.split(".")))
    errors = (each for each in _parsed(error.messages) if each.severity == "error")
    inside = (each for each in errors if path and path in each.place.file)
    rank = {None: 0, "syntax": 1, "misc": 2}
    return min(inside, key=lambda each: rank.get(each.code, 3), default=None)


def _parsed(lines: list[str]) -> Iterator[Message]:
    for match in filter(None, map(MESSAGE.fullmatch, lines)):
        file, position, severity, text, code = match.groups()
        numbers = [*map(int, position.split(":")[1:]), 0, 0, 0, 0]
        yield Message(Place(str(Path(file).absolute()), *numbers[:4]), severity, text, code)


def _is_wanted(error: Finding, sources: dict[Path, files.Source]) -> bool:
    """`# type: ignore[pipeline]` also covers what mypy reports under a code of its own."""
    source = sources.get(Path(error.place.file))
    return source is not None and not IGNORED.search(source.text.split("\n")[error.place.line - 1])


def _require_essentials(result: BuildResult, batch: Batch, environment: Environment) -> None:
    unfound = (name for module in batch.modules for name in result.graph[module].suppressed)
    missing = ESSENTIAL & {name.partition(".")[0] for name in unfound}
    if missing := missing.difference(batch.modules, *map(importable, environment.folders)):
        names = sorted(missing)
        raise CannotCheck(
            f"the code imports {' and '.join(names)}, which {environment.python} cannot find, so "
            "nothing would be checked. Name the project's environment with --python, or run: "
            f"{environment.python} -m pip install {' '.join(names).replace('_', '-')}"
        )


@contextmanager
def _cache(caches: Path, environment: Environment) -> Iterator[Path]:
    """One cache for each environment, so that its libraries are read once. Runs take turns."""
    cache = caches / sha256(bytes(environment.python.parent)).hexdigest()[:16]
    cache.mkdir(parents=True, exist_ok=True)
    # The standard library's one lock that works on every system, and ends with its process.
    with closing(sqlite3.connect(cache / "lock", timeout=3600)) as lock:
        lock.execute("BEGIN EXCLUSIVE")
        yield cache
