"""Test a random sample of cosmic-ray's mutants: `python -m tests.mutation [COUNT [SEED]]`.

Each is written into a copy of the project. The laws try it first, then the core's other tests,
and then all the rest but those of the type checkers. A run that hangs is a kill, counted apart.
Mutants that are no longer Python are passed over, and so are those in code that is only for type
checkers. Install `cosmic-ray` first.
"""

import ast
import difflib
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import islice
from pathlib import Path

from tests.support import ROOT

CORE = ["base/config.py", "base/chunks.py", "concurrency/*.py", "runtime/*.py", "combinators/*.py"]
# A few cases of every law come first, since they kill most mutants. Shrinking would add nothing.
LAWS = """
import gc, hypothesis
from lcel.laws import LAWS, base
base._SETTINGS = hypothesis.settings(base._SETTINGS, phases=[hypothesis.Phase.generate])
gc.freeze()
for examples in (4, 50):
    for law in LAWS.values():
        law.check(examples=examples)
"""
NEAR = """lcel/base tests/base lcel/concurrency tests/concurrency lcel/runtime tests/runtime
tests/core tests/test_extend.py lcel/combinators tests/combinators tests/observe
tests/langchain/test_runnables.py tests/langchain/test_differences.py"""
NOT_FAR = f"{NEAR} tests/laws/test_laws.py tests/mypy tests/check"
PYTEST = ["-m", "pytest", "-xq"]
# The arguments of each stage, and the seconds after which it has hung.
STAGES = {
    "laws": (["-c", LAWS], 180),
    "near tests": ([*PYTEST, *NEAR.split()], 180),
    "far tests": ([*PYTEST, *(f"--ignore={path}" for path in NOT_FAR.split())], 600),
}


def is_for_checkers(node):
    """Annotations and overloads never run, so changing one changes nothing."""
    if re.fullmatch(r"@overload|(not )?MYPY", node.get_code(include_prefix=False).strip()):
        return True
    while parent := node.parent:
        if node.type == "decorated" and "@overload" in node.children[0].get_code():
            return True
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
                if not is_for_checkers(node):
                    yield path.relative_to(ROOT), operator, occurrence


def shuffled(every, seed):
    from cosmic_ray.mutating import mutate_code

    for path, operator, occurrence in random.Random(seed).sample(every, len(every)):
        original = (ROOT / path).read_text("utf-8")
        with suppress(SyntaxError):
            ast.parse(mutated := mutate_code(original, operator, occurrence))
            yield path, original, mutated


def killer(changes):
    """The first stage that fails, in a copy of the project with these files replaced."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        leaving_out = shutil.ignore_patterns(".*", "__pycache__")
        copy = Path(shutil.copytree(ROOT, f"{name}/copy", ignore=leaving_out))
        for path, source in changes.items():
            (copy / path).write_text(source, "utf-8")
        return next(filter(None, (failure(stage, copy) for stage in STAGES)), "survived")


def failure(stage, copy):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    arguments, seconds = STAGES[stage]
    command = [sys.executable, *arguments]
    with subprocess.Popen(command, cwd=copy, start_new_session=True, **quiet) as run:
        with suppress(subprocess.TimeoutExpired):
            run.wait(seconds)
        code = run.returncode
        with suppress(ProcessLookupError):
            os.killpg(run.pid, 9)
    return {0: None, None: f"{stage}, by a hang"}.get(code, stage)


def tried(mutant):
    path, original, mutated = mutant
    outcome = killer({path: mutated})
    _, _, *change = difflib.unified_diff(
        original.split("\n"), mutated.split("\n"), n=0, lineterm=""
    )
    print("\n    ".join([f"{outcome}: {path}", *change]), flush=True)
    return outcome


def main(count=200, seed=0):
    assert killer({}) == "survived", "The tests fail with no mutant."
    every = [*mutants()]
    with ThreadPoolExecutor(os.cpu_count()) as threads:
        tally = Counter(threads.map(tried, islice(shuffled(every, seed), count)))
    print(f"{count} of {len(every)} mutants: {dict(tally)}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
