import json

import pytest

from lcel.check.notebooks import as_python
from tests.check.project import BAD_CALL, GOOD_CALL, PROMPT


def notebook(*sources, language="python"):
    """The first cell is text."""
    cells = [{"cell_type": "code", "source": each.splitlines(keepends=True)} for each in sources]
    title = {"cell_type": "markdown", "source": "# A title"}
    metadata = {"kernelspec": {"language": language}}
    return json.dumps({"metadata": metadata, "cells": [title, *cells]}).encode()


@pytest.mark.parametrize(
    ("cell", "python"),
    [
        ("%pip install x\nx = 1", "pass\nx = 1"),
        ("pip install x", "pass"),
        ("!echo it's \\\n  long\nx = 1", "pass\n\nx = 1"),
        ("if x:\n    files = !ls", "if x:\n    pass"),
        ("chain.invoke??", "pass"),
        ("%%time\nx = 1", "pass\nx = 1"),
        ("%%bash\nls -l", ""),
        ('x = """\n!important\nWhy?\n"""', 'x = """\n!important\nWhy?\n"""'),
        ("x = (1\n% 2\n!= 3)", "x = (1\n% 2\n!= 3)"),
        ("x = '\\d'", "x = '\\d'"),
    ],
)
def test_magics_go_and_python_stays(cell, python):
    assert as_python(notebook(cell))[0] == python


def test_a_notebook_in_another_language_holds_no_python():
    assert as_python(notebook("x <- 1", language="R")) == ("", [])


def test_errors_name_the_cell_and_its_line(project):
    awaiting = "async for _ in prompt.astream({'topic': 1}): pass\nawait prompt.ainvoke({})"
    cells = ["!pip install lcel\nfrom demo import prompt", f"%%time\n{BAD_CALL}", awaiting]
    project.write({"demo.py": PROMPT, "demo.ipynb": notebook(*cells)})
    project.write({"unfinished.ipynb": notebook("x = 1", "x\ny = = 2")})
    outcome = project.check()
    assert outcome.places == ["demo.ipynb:cell 3:2", "demo.ipynb:cell 4:2"]
    assert "could not check unfinished.ipynb:cell 3:2: " in outcome.stderr


def test_a_later_cell_may_define_a_name_anew(project):
    def step(key):
        return f"class Row(TypedDict):\n\t{key}: str\ndef step(row: Row) -> None: ...\n"

    imports = "from typing import TypedDict\nfrom lcel import RunnableLambda\n"
    call = "RunnableLambda(step).invoke({'new': ''})"
    anew = "from os import *\n" + PROMPT.replace("; ", "\n")
    cells = [imports + step("old"), call, step("new"), call]
    cells += [anew, GOOD_CALL, anew.replace("topic", "topc"), BAD_CALL + GOOD_CALL]
    project.write({"demo.ipynb": notebook(*cells)})
    assert project.check().places == ["demo.ipynb:cell 3:1", "demo.ipynb:cell 9:2"]
