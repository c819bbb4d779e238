"""The arguments and the exit status. Nothing here needs mypy until it is known to be there."""

import os
import sys
import time
import traceback
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from threading import Event, Thread

from lcel.check import CannotCheck


def run(arguments: Sequence[str]) -> int:
    """0 if all is well, 1 if errors were printed, and otherwise 2: not everything was checked."""
    options = _parser().parse_args(arguments)
    try:
        return _check(options)
    except (CannotCheck, OSError) as error:
        print(f"lcel check: {error}", file=sys.stderr)
    except Exception:
        traceback.print_exc()  # Python would exit with 1, which blames the checked code.
    return 2


def _parser() -> ArgumentParser:
    parser = ArgumentParser(prog="lcel")
    about = "Find the broken pipelines and graphs in Python files and notebooks."
    commands = parser.add_subparsers(required=True, dest="command")
    add = commands.add_parser("check", help=about, description=about).add_argument
    add("paths", nargs="*", type=Path, default=[Path()], metavar="PATH", help="default: .")
    add("--explain", action="store_true", help="show each pipeline and graph, followed or lost")
    add("--format", choices=["text", "github"], default="text", help="how to write errors")
    add("--python", help="the project's interpreter or environment (default: look for it)")
    caches = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache")
    add("--cache-dir", type=Path, default=caches / "lcel", help="default: %(default)s")
    return parser


def _check(options: Namespace) -> int:
    if not find_spec("mypy"):
        raise CannotCheck("this needs mypy, which is not installed. Install 'lcel[mypy]'.")
    from lcel.check import build, environment, files, report

    with showing_progress():
        paths = files.find(options.paths)
        libraries = environment.find(options.python, near=paths[0])
        findings = build.check(paths, libraries, options.cache_dir.expanduser())
    report.show(findings, explain=options.explain, github=options.format == "github")
    return 1 if findings.errors else 2 if findings.unchecked else 0


@contextmanager
def showing_progress(first: float = 4) -> Iterator[None]:
    """Say that work goes on, after `first` seconds and then at doubling times, up to a minute."""
    done, start = Event(), time.monotonic()

    def remind() -> None:
        waited = first
        while not done.wait(min(waited, 60)):
            waited = time.monotonic() - start
            print(f"lcel check: still working after {waited:.0f} s", file=sys.stderr)

    (thread := Thread(target=remind)).start()
    try:
        yield
    finally:
        done.set()
        thread.join()
