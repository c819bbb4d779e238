"""The examples of the page on extending are strictly typed, with no cast and no ignore."""

import doctest
import re
from functools import partial

import pytest

from tests.mypy import checkers
from tests.support import ROOT
from tests.test_docs import examples

TYPES_SURVIVE = """
from typing import assert_type

assert_type(cached.invoke("hi"), str)
assert_type(Timed(bound=cached | len, report=print).invoke("hi"), int)
"""


def program():
    blocks = examples(ROOT / "docs/extending.md")
    source = "\n".join(doctest.script_from_examples(b) if ">>>" in b else b for b in blocks)
    assert not re.search(r"\b(cast|ignore|Any)\b", source)
    return source + TYPES_SURVIVE


@pytest.mark.parametrize("name", ["mypy", "mypy_alone", "pyright"])
def test_the_examples_are_typed(name, tmp_path, cache, plain_cache):
    check = {
        "mypy": partial(checkers.mypy, cache=cache),
        "mypy_alone": partial(checkers.mypy_alone, cache=plain_cache),
        "pyright": checkers.pyright,
    }[name]
    assert check(tmp_path, checkers.write(tmp_path, {"page": program()})) == []
