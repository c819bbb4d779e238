"""The checker and the runtime agree on pipelines that Hypothesis writes."""

import ast
import random

import pytest
from hypothesis import HealthCheck, given, settings

from lcel.mypy.catalogue import RULES
from tests.mypy import checkers
from tests.mypy.pipelines import PRELUDE, programs
from tests.support import tries

STRAYS = ["None", "3", "()", "{}", "[]", "...", "missing", "lambda: 0", "lambda *a: a", "half"]
STRAYS += ["RunnableLambda", "RunnableBranch()", "itemgetter()", "'{'", "{1: 2}", "{**{}}"]


RULE_CODES = tuple(f"[{name}]" for name in RULES)


@pytest.fixture(scope="module")
def written():
    """Programs are collected first and checked together, since mypy is slow to start."""
    found = []

    @settings(max_examples=tries(100), suppress_health_check=HealthCheck)
    @given(programs())
    def collect(program):
        found.append(program)

    collect()
    return found


def half_written(source, seed):
    """The program with some of its expressions replaced by nonsense, and arguments dropped."""
    tree, chance = ast.parse(source.removeprefix(PRELUDE)), random.Random(seed)

    class Spoiler(ast.NodeTransformer):
        def visit(self, node):
            readable = isinstance(node, ast.expr) and not isinstance(
                getattr(node, "ctx", 0), ast.Store
            )
            if readable and chance.random() < 0.06:
                return ast.parse(chance.choice(STRAYS), mode="eval").body
            node = self.generic_visit(node)
            if isinstance(node, ast.Call) and node.args and chance.random() < 0.1:
                node.args[-1:] = chance.choice([[], [ast.Starred(node.args[-1], ast.Load())]])
            return node

    return PRELUDE + ast.unparse(Spoiler().visit(tree))


@pytest.fixture(scope="module")
def rejected(written, tmp_path_factory, cache):
    sources = {}
    for index, program in enumerate(written):
        sources[f"correct{index}"], sources[f"broken{index}"] = program
        sources[f"spoilt{index}"] = half_written(program.correct, index)
    folder = tmp_path_factory.mktemp("generated")
    errors = checkers.mypy(folder, checkers.write(folder, sources), cache=cache)
    messages = {}
    for each in errors:
        messages.setdefault(each.module, []).append(each.message)
    return messages


def test_correct_pipelines_are_accepted_and_run(written, rejected):
    for index, program in enumerate(written):
        assert rejected.get(f"correct{index}") is None, program.correct
        exec(program.correct, {})


def test_a_planted_bug_is_caught_and_raises(written, rejected):
    for index, program in enumerate(written):
        # For a dict of steps that no one input suits, mypy 2.0 has an error of its own too.
        messages = rejected.get(f"broken{index}", [])
        assert any(each.endswith(RULE_CODES) for each in messages), program.broken
        with pytest.raises((AttributeError, KeyError, TypeError)):
            exec(program.broken, {})


def test_half_written_pipelines_get_errors_and_no_crash(rejected):
    assert any(module.startswith("spoilt") for module in rejected)
