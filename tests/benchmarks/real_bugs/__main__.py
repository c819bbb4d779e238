"""Score a checker on a list of real bugs: `python -m tests.benchmarks.real_bugs LIST ...`.

A bug is caught if an error at the buggy commit falls in one of its places, and the fix removes that
error. The lists are model-labelled. The code is only read, never imported or run.

Clone each repository of the list into REPOS, as `git clone --bare URL REPOS/owner+name`. Make an
environment from each of `current.txt` and `old.txt`, in ENVS/current and ENVS/old.
"""

import argparse
import csv
import json
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

READ = (".py", ".ipynb", ".gitignore", "pyproject.toml", "setup.cfg")
PLACE = re.compile(r"(?P<file>.+?)(?::cell (?P<cell>\d+))?:(?P<first>\d+)-(?P<last>\d+)")
#: What a fix may change in the message of an error that it leaves: a line, or a list of names.
INCIDENTAL = re.compile(r"\bline \d+|:\d+|\bonly \".*|\bamong \d+.*")


class Finding(NamedTuple):
    file: str
    cell: int | None
    line: int
    severity: str
    message: str

    @property
    def identity(self):
        return self.file, INCIDENTAL.sub("", self.message)

    def is_in(self, place):
        found = PLACE.fullmatch(place)
        cell = found["cell"] and int(found["cell"])
        is_in_range = int(found["first"]) <= self.line <= int(found["last"])
        return (self.file, self.cell) == (found["file"], cell) and is_in_range


def export(repository, commit, folder):
    """Write a commit's Python files and notebooks into a folder, unless they are there."""
    if folder.exists():
        return folder
    head = next(each for pattern in ("HEAD", "*/HEAD") for each in repository.glob(pattern))
    git = ["git", f"--git-dir={head.parent}"]
    listing = subprocess.check_output([*git, "ls-tree", "-rz", commit], text=True)
    (folder / ".git").mkdir(parents=True)  # It marks the project's root.
    with subprocess.Popen([*git, "cat-file", "--batch"], stdin=-1, stdout=-1) as blobs:
        for blob, path in re.findall(r"blob (\w+)\t([^\0]+)", listing):
            if path.endswith(READ) and (content := read_blob(blobs, blob)) is not None:
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                (folder / path).write_bytes(content)
    return folder


def read_blob(blobs, name):
    """None if the clone lacks it, as a mirror may lack its largest files."""
    blobs.stdin.write(f"{name}\n".encode())
    blobs.stdin.flush()
    size = blobs.stdout.readline().split()[-1]
    return None if size == b"missing" else blobs.stdout.read(int(size) + 1)[:-1]


def run(folder, *command):
    arguments = [sys.executable, "-P", "-m", *map(str, command)]
    done = subprocess.run(arguments, cwd=folder, capture_output=True, text=True)
    if "Traceback" in done.stderr:
        print(f"The checker crashed in {folder}:\n{done.stderr}", file=sys.stderr)
    return done.stdout


def lcel(folder, paths, environment):
    output = run(folder, "lcel", "check", "--format=json", "--python", environment, *paths)
    found = json.loads(output or "[]")
    return [Finding(*(each[name] for name in Finding._fields)) for each in found]


def mypy(folder, paths, environment):
    """mypy alone, which reads no notebooks."""
    flags = ["--check-untyped-defs", "--ignore-missing-imports", "--explicit-package-bases"]
    flags += ["--config-file=", "--output=json", f"--cache-dir={environment}/mypy-cache"]
    flags += [f"--python-executable={environment}/bin/python"]
    modules = [each for each in paths if not each.endswith(".ipynb")]
    lines = run(folder, "mypy", *flags, *modules).splitlines() if modules else []
    found = [json.loads(line) for line in lines if line.startswith("{")]
    errors = [each for each in found if each["severity"] == "error"]
    return [Finding(each["file"], None, each["line"], "error", each["message"]) for each in errors]


def score(bug, check):
    """How one bug fares, the findings that show it, and all the others."""
    before = check(bug["buggy"])
    places = bug["places"].split(";")
    placed = [each for each in before if any(map(each.is_in, places))]
    left = {each.identity for each in check(bug["fix"])} if placed else set()
    hits = [each for each in placed if each.identity not in left]
    others = [each for each in before if each not in hits]
    if any(each.severity == "error" for each in hits):
        return "caught", hits, others
    return "warned" if hits else "missed", hits, others


def checker_for(bug, options):
    name = bug["repo"].replace("/", "+")

    def check(commit):
        folder = export(options.repos / name, commit, options.exports / f"{name}@{commit[:9]}")
        paths = [each for each in bug["paths"].split(";") if (folder / each).exists()]
        checker = mypy if options.mypy else lcel
        return checker(folder, paths, options.envs.resolve() / bug["env"]) if paths else []

    return check


def main(scratch):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("list", type=Path)
    parser.add_argument("--repos", type=Path, required=True)
    parser.add_argument("--envs", type=Path, required=True)
    parser.add_argument("--exports", type=Path, default=scratch, help="keep the commits here")
    parser.add_argument("--mypy", action="store_true", help="score mypy alone")
    options = parser.parse_args()
    lines = options.list.read_text(encoding="utf-8").splitlines()
    rows = csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE)
    bugs = [each for each in rows if each["kind"] != "undecidable"]
    total = Counter()
    for bug in bugs:
        result, hits, others = score(bug, checker_for(bug, options))
        total.update({result: 1, "others": sum(each.severity == "error" for each in others)})
        print(result, f"{bug['repo']}@{bug['buggy'][:9]}", f"[{bug['kind']}]", bug["what"])
        for each in hits if options.mypy else [*hits, *others]:
            print("   ", "hit" if each in hits else "other", *each, flush=True)
    print(f"Caught {total['caught']} of {len(bugs)}, and warned of {total['warned']}.", end=" ")
    print(f"There were {total['others']} other errors.")


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        main(Path(folder))
