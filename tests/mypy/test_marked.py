"""In the files of `marked/`, a comment marks each line that has a finding. They are not run."""

import json
import re
import shutil
from pathlib import Path

import pytest

from tests.mypy import checkers

MARKED = Path(__file__).with_name("marked")
MARK = re.compile(r"# (error|warning): ([a-z-]+)")


@pytest.fixture(scope="module")
def findings(tmp_path_factory, cache):
    folder = shutil.copytree(MARKED, tmp_path_factory.mktemp("project") / "marked")
    return json.loads(checkers.run(folder, "lcel", "check", "--cache-dir", cache, "--format=json"))


@pytest.mark.parametrize("file", sorted(MARKED.glob("*.py")), ids=lambda file: file.stem)
def test_the_findings_are_those_that_are_marked(file, findings):
    lines = enumerate(file.read_text(encoding="utf-8").splitlines(), 1)
    marked = {(number, *mark) for number, line in lines for mark in MARK.findall(line)}
    own = [each for each in findings if each["file"] == file.name]
    assert {(each["line"], each["severity"], each["rule"]) for each in own} == marked
