"""Each rule's page has a bad and a good program. Both are checked, and run on the real library."""

import gc
import json
import re
import textwrap
import warnings
from collections import defaultdict

import pytest

from lcel.mypy.catalogue import RULES
from tests.mypy import checkers

each_rule = pytest.mark.parametrize("name", RULES)


def program(name, kind):
    (text,) = re.findall(rf"^{kind}:\n\n((?:(?:    .*)?\n)+)", RULES[name].page, re.M)
    return textwrap.dedent(text)


def module(name, kind):
    return f"{kind}_{name}".lower().replace("-", "_")


def raised_by(source):
    """The classes of the exception that a program raises."""
    raised = set()
    with warnings.catch_warnings(action="ignore"):
        try:
            exec(compile(source, "page.py", "exec", dont_inherit=True), {"__name__": __name__})
        except Exception as error:
            raised = {each.__name__ for each in type(error).__mro__}
        gc.collect()  # A bad program may leave a coroutine that warns as it is collected.
    return raised


@pytest.fixture(scope="module")
def broken(tmp_path_factory, cache):
    """The rules that each program breaks."""
    folder = tmp_path_factory.mktemp("pages")
    sources = {
        module(name, kind): program(name, kind) for name in RULES for kind in ("Bad", "Good")
    }
    files = checkers.write(folder, sources)
    printed = checkers.run(folder, "lcel", "check", "--cache-dir", cache, "--format=json", *files)
    found = defaultdict(set)
    for finding in json.loads(printed):
        found[finding["file"].removesuffix(".py")].add(finding["rule"])
    return found


@each_rule
def test_the_bad_program_breaks_this_rule_alone(name, broken):
    assert broken[module(name, "Bad")] == {name}


@each_rule
def test_the_good_program_breaks_none(name, broken):
    assert broken[module(name, "Good")] == set()


@each_rule
def test_the_bad_program_fails(name):
    kinds = raised_by(program(name, "Bad"))
    # A rule that names no exception is about a wrong result, which its program asserts against.
    assert kinds & {*(RULES[name].raises or ["Exception"]), "AssertionError"}
    assert not kinds & {"ImportError", "NameError", "SyntaxError"}


@each_rule
def test_the_good_program_runs(name):
    assert raised_by(program(name, "Good")) == set()
