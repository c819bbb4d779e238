"""Test a random sample of cosmic-ray's mutants: `python -m tests.mutation [COUNT [SEED]]`.

Each is written into a copy of the project. The laws try it first, and then the core's other tests.
A run that hangs counts as a kill, and a mutant that is no longer Python is passed over.
Install `cosmic-ray` first.
"""

import ast
import difflib
import os
import random
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import suppress
from itertools import islice
from pathlib import Path

from tests.support import ROOT

CORE = ["config.py", "chunks.py", "runtime/*.py", "combinators/*.py"]
# A few cases of every law come first, since they kill most mutants. Shrinking would add nothing.
LAWS = """
import hypothesis
from lcel.laws import LAWS, base
base._SETTINGS = hypothesis.settings(base._SETTINGS, phases=[hypothesis.Phase.generate])
for examples in (4, 60):
    for law in LAWS.values():
        law.check(examples=examples)
"""
TESTS = """lcel/config.py lcel/chunks.py tests/test_config.py tests/test_chunks.py tests/runtime
tests/test_builtin.py tests/test_runnable.py lcel/combinators lcel/runtime tests/combinators
tests/observe tests/langchain/test_runnables.py tests/langchain/test_differences.py"""
STAGES = {"laws": ["-c", LAWS], "other tests": ["-m", "pytest", "-xq", *TESTS.split()]}
SECONDS = 180


def is_annotation(node):
    """Annotations never run, so changing one changes nothing."""
    while parent := node.parent:
        if node.type == "annassign" and "TypeAlias" in node.get_code():
            return True
        before = node.get_previous_sibling()
        if before == "->" or (before == ":" and parent.type in ("tfpdef", "annassign")):
            return True
        node = parent
    return False


def mutants():
    from cosmic_ray.ast import ast_nodes, get_ast_from_path
    from cosmic_ray.plugins import get_operator, operator_names

    operators = [
        kind() for kind in map(get_operator, sorted(operator_names())) if not kind.arguments()
    ]
    for path in sorted(path for pattern in CORE for path in ROOT.glob(f"lcel/{pattern}")):
        nodes = [*ast_nodes(get_ast_from_path(path))]
        for operator in operators:
            places = [node for node in nodes for _ in operator.mutation_positions(node)]
            for occurrence, node in enumerate(places):
                if not is_annotation(node):
                    yield path.relative_to(ROOT), operator, occurrence


def shuffled(every, seed):
    from cosmic_ray.mutating import mutate_code

    for path, operator, occurrence in random.Random(seed).sample(every, len(every)):
        original = (ROOT / path).read_text("utf-8")
        with suppress(SyntaxError):
            ast.parse(mutated := mutate_code(original, operator, occurrence))
            yield path, original, mutated


def killer(copy):
    for name, arguments in STAGES.items():
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        command = [sys.executable, *arguments]
        with subprocess.Popen(command, cwd=copy, start_new_session=True, **quiet) as run:
            with suppress(subprocess.TimeoutExpired):
                run.wait(SECONDS)
            with suppress(ProcessLookupError):
                os.killpg(run.pid, 9)
        if run.returncode:
            return name
    return "survived"


def rewrite(path, source):
    path.write_text(source, "utf-8")
    shutil.rmtree(path.with_name("__pycache__"), ignore_errors=True)


def main(count=200, seed=0):
    every, tally = [*mutants()], Counter()
    with tempfile.TemporaryDirectory() as name:
        copy = Path(shutil.copytree(ROOT, f"{name}/copy", ignore=shutil.ignore_patterns(".*")))
        assert killer(copy) == "survived", "The tests fail with no mutant."
        for path, original, mutated in islice(shuffled(every, seed), count):
            rewrite(copy / path, mutated)
            tally[outcome := killer(copy)] += 1
            rewrite(copy / path, original)
            _, _, *change = difflib.unified_diff(
                original.split("\n"), mutated.split("\n"), n=0, lineterm=""
            )
            print(f"{outcome}: {path}", *change, sep="\n    ", flush=True)
    print(f"{count} of {len(every)} mutants: {dict(tally)}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
