"""The arguments and the exit status. Nothing here needs mypy until it is known to be there."""

import gc
import os
import sys
import time
import traceback
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from importlib.util import find_spec
from io import TextIOWrapper
from pathlib import Path
from threading import Event, Thread

from lcel.check import CannotCheck

INTERRUPTED = 130


def run(arguments: Sequence[str]) -> int:
    """0 if all is well, 1 if errors were printed, and otherwise 2: not everything was checked."""
    options = _parser().parse_args(arguments)
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A pipe on Windows is not UTF-8.
    try:
        _require("mypy")
        return {"check": _check, "rule": _rule, "server": _serve}[options.command](options)
    except KeyboardInterrupt:
        return INTERRUPTED
    except (CannotCheck, OSError) as error:
        print(f"lcel {options.command}: {error}", file=sys.stderr)
    except Exception:
        traceback.print_exc()  # Python would exit with 1, which blames the checked code.
    return 2


def _parser() -> ArgumentParser:
    parser = ArgumentParser(prog="lcel")
    commands = parser.add_subparsers(required=True, dest="command")

    def command(name: str, about: str) -> ArgumentParser:
        return commands.add_parser(name, help=about, description=about)

    check = command("check", "Find the broken pipelines, graphs and agents in Python code.")
    add = check.add_argument
    add("paths", nargs="*", type=Path, default=[Path()], metavar="PATH", help="default: .")
    add("--explain", action="store_true", help="show what was followed, and what was lost")
    add("--format", choices=["text", "json", "github"], default="text", help="default: text")

    rule = command("rule", "Explain a rule, or list them all.")
    rule.add_argument("name", nargs="?", metavar="NAME")

    server = command("server", "Tell an editor the findings, as a language server on stdio.")
    server.add_argument("--stdio", action="store_true", help="does nothing, but editors pass it")

    caches = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache")
    for add in (check.add_argument, server.add_argument):
        add("--python", help="the project's interpreter or environment (default: look for it)")
        add("--cache-dir", type=Path, default=caches / "lcel", help="default: %(default)s")
    for each in (parser, check):
        each.add_argument("--version", action="version", version=f"lcel {version('lcel')}")
    return parser


def _require(package: str) -> None:
    if not find_spec(package):
        raise CannotCheck(f"this needs {package}, which is not installed. Install 'lcel[check]'.")


def _check(options: Namespace) -> int:
    gc.disable()  # Nearly all that this short run makes is kept to its end.
    from lcel.check import files, project, report

    with showing_progress():
        paths = files.find(options.paths)
        found = project.check(paths, options.python, options.cache_dir.expanduser())
    report.show(found, options.format, explain=options.explain)
    gc.freeze()  # Nor need Python look through it as it exits.
    if any(finding.severity == "error" for _, finding in found.findings):
        return 1
    return 2 if found.unchecked else 0


def _rule(options: Namespace) -> int:
    from lcel.check.config import no_such_rule
    from lcel.mypy.catalogue import RULES

    if options.name is None:
        width = max(map(len, RULES))
        for name, rule in sorted(RULES.items()):
            print(f"{name:{width}}  {rule.summary}")
    elif options.name in RULES:
        print(f"{options.name}: {RULES[options.name].page.strip()}")
    else:
        raise CannotCheck(no_such_rule(options.name))
    return 0


def _serve(options: Namespace) -> int:
    _require("pygls")
    from lcel.check import server

    server.serve(options.python, options.cache_dir.expanduser())
    return 0


@contextmanager
def showing_progress(first: float = 4, stream: int = 2) -> Iterator[None]:
    """Say that work goes on, after `first` seconds and then at doubling times, up to a minute."""
    done = Event()
    start = time.monotonic()

    def remind() -> None:
        waited = first
        while not done.wait(min(waited, 60)):
            waited = time.monotonic() - start
            # Not by `print`: a process that was forked meanwhile would find stderr locked.
            os.write(stream, f"lcel check: still working after {waited:.0f} s\n".encode())

    (thread := Thread(target=remind)).start()
    try:
        yield
    finally:
        done.set()
        thread.join()
