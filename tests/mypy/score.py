"""Score a type checker on the programs in `cases/`: `python -m tests.mypy.score --help`.

An `ok_` case is correct and runs. A `bad_` case has one bug and raises; an error on any of its
lines that end in `# E` catches it. An error on any other line is a false alarm.
"""

import argparse
import re
import shutil
import tempfile
from pathlib import Path
from typing import NamedTuple

from tests.mypy import checkers

CASES = Path(__file__).with_name("cases")
CHECKERS = {
    "lcel": checkers.lcel,
    "mypy": checkers.mypy,
    "mypy-alone": checkers.mypy_alone,
    "pyright": checkers.pyright,
    "ty": checkers.ty,
    "pyrefly": checkers.pyrefly,
}
#: The cases that were written before the plugin. Its targets are set on these.
FIRST = "callables calls lambdas mixed pipes prompts realistic rows wrappers".split()  # noqa: SIM905
#: The cases for what only lcel has.
OURS_ONLY = ["agents", "results"]
#: The cases that import LangChain and LangGraph themselves.
THEIRS_ONLY = ["alarms", "real"]
#: The cases that are too loosely typed for `mypy --strict`, and so are for `lcel check` alone.
LOOSE = ["untidy", *THEIRS_ONLY]


class Score(NamedTuple):
    caught: list[str]
    missed: list[str]
    false_alarms: list[checkers.Error]

    def __str__(self):
        bugs, alarmed = len(self.caught + self.missed), {each.module for each in self.false_alarms}
        return f"caught {len(self.caught)} of {bugs} bugs; false alarms in {len(alarmed)} cases"


def cases(*categories):
    """`{module name: source}` for these categories, or for all."""
    return {
        f"{path.parent.name}__{path.stem}": path.read_text(encoding="utf-8")
        for path in sorted(CASES.glob("*/*.py"))
        if not categories or path.parent.name in categories
    }


def strictly_typed():
    return {name: text for name, text in cases().items() if name.partition("__")[0] not in LOOSE}


def on_langchain(folder, sources):
    """The same programs with LangChain's and LangGraph's classes, for checking in `folder`."""
    shutil.copy(Path(__file__).with_name("theirs.py"), folder)
    return {
        f"theirs_{name}": re.sub(r"from lcel(\.llm|\.graph)? ", "from theirs ", source)
        for name, source in sources.items()
        if name.partition("__")[0] not in (*OURS_ONLY, *THEIRS_ONLY)
    }


def score(sources, errors):
    marked = {
        (name, number)
        for name, source in sources.items()
        for number, line in enumerate(source.splitlines(), 1)
        if line.endswith("# E")
    }
    errors = [each for each in errors if each.module in sources]
    hit = {each.module for each in errors if (each.module, each.line) in marked}
    bugs = [name for name in sources if "__bad_" in name]
    return Score(
        [name for name in bugs if name in hit],
        [name for name in bugs if name not in hit],
        [each for each in errors if (each.module, each.line) not in marked],
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checker", choices=CHECKERS)
    parser.add_argument("--langchain", action="store_true", help="use langchain-core's classes")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        first, every = cases(*FIRST), cases() if options.checker == "lcel" else strictly_typed()
        if options.langchain:
            first, every = on_langchain(folder, first), on_langchain(folder, every)
        errors = CHECKERS[options.checker](folder, checkers.write(folder, every))
    total = score(every, errors)
    for missed in total.missed:
        print("missed:", missed)
    for module, line, message in total.false_alarms:
        print(f"false alarm: {module}:{line}: {message.splitlines()[0]}")
    print(f"first {len(first)} cases: {score(first, errors)}\nall {len(every)} cases: {total}")


if __name__ == "__main__":
    main()
