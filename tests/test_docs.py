"""Every Python example in the README and the docs runs."""

import doctest
import re
import sys
from types import ModuleType

import pytest

from tests.support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


@pytest.mark.parametrize("page", [*filter(examples, PAGES)], ids=lambda page: page.name)
def test_the_examples_of_a_page_run_in_order(page, tmp_path, monkeypatch):
    module = ModuleType("page")
    monkeypatch.setitem(sys.modules, "page", module)
    monkeypatch.chdir(tmp_path)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    for example in examples(page):
        if ">>>" not in example:
            exec(compile(example, page.name, "exec"), vars(module))
            continue
        session = doctest.DocTestParser().get_doctest(example, {}, page.name, str(page), 0)
        session.globs = vars(module)
        assert runner.run(session, clear_globs=False).failed == 0
