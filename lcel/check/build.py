"""Running mypy, and going on past the files that stop it."""

import gc
import json
import multiprocessing
import os
import re
import signal
import sys
from collections.abc import Iterator
from contextlib import redirect_stderr, redirect_stdout, suppress
from hashlib import sha256
from io import StringIO
from multiprocessing.connection import Connection
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple, TypeAlias

from mypy.build import build
from mypy.errors import CompileError
from mypy.modulefinder import BuildSource

from lcel.check import cache, libraries, settings, syntax
from lcel.check.environment import Environment
from lcel.check.inner_imports import InnerImports
from lcel.check.modules import ModuleGroup
from lcel.check.sources import STAND_IN, UNREAD, Source
from lcel.check.syntax import Fault
from lcel.mypy.survey import Extent, MypyMessage

TWO_NAMES = re.compile(r'found twice under different module names: "(.+?)" and "(.+?)"')
# An error that stops mypy is not always written as JSON.
PLAIN_ERROR = re.compile(r"([^{].*?)(?::(\d+))?: error: (.*?)(?:  \[([\w-]+)\])?", re.DOTALL)
CRASH = re.compile(r"^(.+?)(?::(\d+))?: error: INTERNAL ERROR", re.MULTILINE)
# A fork starts at once, with mypy already imported.
if sys.platform == "win32":
    PROCESSES = multiprocessing.get_context("spawn")
else:
    PROCESSES = multiprocessing.get_context("fork")


class Job(NamedTuple):
    """One run of mypy. Some modules have `aliases`, and `crashes` came before it."""

    batch: ModuleGroup
    environment: Environment
    cache: Path | None
    sources: dict[Path, Source]
    aliases: dict[str, str]
    crashes: int


class Stop(NamedTuple):
    """Why mypy did not finish, and in which file, if that is known."""

    file: Path | None
    fault: Fault
    is_crash: bool


class Alias(NamedTuple):
    """mypy stopped because the project imports one file by two names."""

    name: str
    module: str


class NoCache(NamedTuple):
    """The cache could not be read or written."""

    reason: str


BuildReport: TypeAlias = list[MypyMessage] | Stop | Alias | NoCache


class Runner:
    """Checks batches. What stops mypy is left out of `sources`, where its fault is noted."""

    def __init__(self, sources: dict[Path, Source], environment: Environment, caches: Path) -> None:
        self._sources = sources
        self._environment = environment
        self._cache: Path | None = cache.folder_for(environment, caches)
        self._has_parsed_all = False
        self._crashes = 0
        self.notices: list[str] = []

    def messages(self, batch: ModuleGroup) -> list[MypyMessage]:
        """All that mypy and the plugin say. After each stop, it starts again without the cause."""
        aliases: dict[str, str] = {}
        while True:
            job = Job(batch, self._environment, self._cache, self._sources, aliases, self._crashes)
            match _in_a_process(job):
                case Alias(name, module):
                    aliases[name] = module
                case NoCache(reason):
                    self.notices.append(f"went on without the cache in {self._cache}: {reason}")
                    self._cache = None
                case Stop() as stop:
                    self._crashes += stop.is_crash
                    if not self._leave_out_cause(stop):
                        return self._by_halves(batch, stop.fault)
                case messages:
                    return messages

    def _leave_out_cause(self, stop: Stop) -> bool:
        """False if the cause is not known."""
        if self._leave_out_syntax_errors():
            return True
        if not stop.file:
            return False
        source = self._sources.get(stop.file, UNREAD)
        if source.text == STAND_IN:
            return False
        self._sources[stop.file] = source.without(stop.fault)
        return True

    def _leave_out_syntax_errors(self) -> bool:
        """mypy names one at a time, so the first stop is the moment to look for them all."""
        if self._has_parsed_all:
            return False
        self._has_parsed_all = True
        faults = {path: syntax.fault(source.text) for path, source in self._sources.items()}
        for path, fault in faults.items():
            if fault:
                self._sources[path] = self._sources[path].without(fault)
        return any(faults.values())

    def _by_halves(self, batch: ModuleGroup, fault: Fault) -> list[MypyMessage]:
        """Narrow down a failure that names no file."""
        modules = [*batch.modules.items()]
        if len(modules) == 1:
            [(_, path)] = modules
            self._sources[path] = self._sources[path].without(Fault(0, fault.reason))
            return []
        halves = modules[: len(modules) // 2], modules[len(modules) // 2 :]
        batches = (batch._replace(modules=dict(half)) for half in halves)
        return [message for each in batches for message in self.messages(each)]


def _in_a_process(job: Job) -> BuildReport:
    """mypy keeps much memory after a build, and deep code can overflow its stack."""
    receiver, sender = multiprocessing.Pipe(duplex=False)
    process = PROCESSES.Process(target=_answer, args=(job, receiver, sender), daemon=True)
    with receiver:
        with sender:
            process.start()
        try:
            answer: BuildReport | OSError = receiver.recv()
        except EOFError:
            process.join()
            return Stop(None, Fault(0, f"mypy ended with status {process.exitcode}"), True)
    process.join()
    if isinstance(answer, OSError):
        raise answer
    return answer


def _answer(job: Job, receiver: Connection, sender: Connection) -> None:
    receiver.close()  # Or, if the command is killed, sending would wait for ever.
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Only the command itself is to speak.
    sys.setrecursionlimit(2**14)  # As mypy's own command does.
    gc.disable()  # The process is short-lived, and nearly all that mypy makes is kept.
    answer: BuildReport | OSError
    try:
        answer = _with_cache(job)
    except OSError as error:
        answer = error
    with suppress(BrokenPipeError):
        sender.send(answer)


def _with_cache(job: Job) -> BuildReport:
    if not job.cache:
        return _attempt(job, None)
    try:
        with cache.opened(job.cache) as store:
            return _attempt(job, store)
    except cache.TROUBLE as error:
        return NoCache(str(error))


def _attempt(job: Job, store: Path | None) -> list[MypyMessage] | Stop | Alias:
    said = StringIO()
    try:
        with redirect_stdout(said), redirect_stderr(said), TemporaryDirectory() as scratch:
            return [*_parsed(_build(job, store, Path(scratch)))]
    except CompileError as error:
        outcome = _blocked(error, job)
    except cache.TROUBLE:
        raise
    except (Exception, SystemExit) as error:
        outcome = _crashed(error, said.getvalue())
    gc.collect()  # That closes the cache's databases, which must be done before it is sealed.
    return outcome


def _build(job: Job, store: Path | None, scratch: Path) -> list[str]:
    old_modules = (store or scratch) / "old"
    libraries.write_old_modules(old_modules)
    options = settings.configure(job.batch, job.environment, old_modules)
    options.cache_dir = str(store or os.devnull)
    options.shadow_file = [*_shadows(job.sources, scratch)]

    roots = [BuildSource(str(path), name) for name, path in job.batch.modules.items()]
    for name, module in job.aliases.items():
        roots.append(BuildSource(None, name, f"from {module} import *"))
    stamps = {str(path): _stamp(source, job.crashes) for path, source in job.sources.items()}
    plugins = [settings.Freshness(options, stamps), InnerImports(options, job.batch)]
    # Given a folder to search, mypy does not search the current one.
    result = build(roots, options, str(scratch), extra_plugins=plugins)
    result.manager.metastore.close()
    if store and not options.sqlite_cache:  # mypy fell back on files, whose errors it hides.
        raise OSError("its database cannot be opened")
    return result.errors


def _shadows(sources: dict[Path, Source], scratch: Path) -> Iterator[list[str]]:
    for number, (path, source) in enumerate(sources.items()):
        if source.is_rewritten and os.path.isfile(path):
            shadow = scratch / str(number)
            shadow.write_bytes(source.text.encode(errors="replace"))
            # If the time were new, mypy would compare the real file's hash, and check it again.
            os.utime(shadow, (0, 0))
            yield [str(path), str(shadow)]


def _stamp(source: Source, crashes: int) -> str:
    """A crash leaves the modules near it half saved, so what was saved before it is not used."""
    return f"{crashes} {sha256(source.text.encode(errors='replace')).hexdigest()}"


def _blocked(error: CompileError, job: Job) -> Stop | Alias:
    """The error that stopped mypy. Only its module is named, so its code must tell it apart."""
    errors = [each for each in _parsed(error.messages) if each.severity == "error"]
    for match in filter(None, map(PLAIN_ERROR.fullmatch, error.messages)):
        file, line, text, code = match.groups()
        errors.append(MypyMessage(Extent(file, int(line or 0), 0, 0, 0), "error", text, code))
    names = TWO_NAMES.search("\n".join(each.text for each in errors))
    if names and names[2] not in job.aliases:
        return Alias(names[2], names[1])
    module = error.module_with_blocker
    path = module and str(job.batch.modules.get(module) or Path(*module.split(".")))
    inside = (each for each in errors if path and path in each.place.file)
    rank = {None: 0, "syntax": 1, "misc": 2}
    cause = min(inside, key=lambda each: rank.get(each.code, 3), default=None)
    if not cause:
        return Stop(None, Fault(0, f"mypy stopped, and said {error.messages[-1:]}"), False)
    return Stop(Path(cause.place.file), Fault(max(cause.place.line, 0), cause.text), False)


def _crashed(error: BaseException, said: str) -> Stop:
    reason = f"mypy failed on it with {error!r:.200}"
    where = CRASH.search(said)
    if not where:
        return Stop(None, Fault(0, reason), True)
    return Stop(Path(os.path.abspath(where[1])), Fault(int(where[2] or 0), reason), True)


def _parsed(lines: list[str]) -> Iterator[MypyMessage]:
    """mypy's JSON counts columns from 0, and folds a note into the error at the same place."""
    for told in (json.loads(line) for line in lines if line.startswith("{")):
        start = (told["line"], told["column"] + 1)
        end = (told["end_line"], told["end_column"])
        place = Extent(os.path.abspath(told["file"]), *start, end[0] or 0, end[1] or 0)
        yield MypyMessage(place, told["severity"], told["message"], told["code"])
        hints = told["hint"].split("\n") if told["hint"] else []
        for hint in hints:
            yield MypyMessage(place, "note", hint, None)
