"""A notebook is read as Jupyter runs it, and a bad cell costs that cell."""

import ast
import json

import pytest
from IPython.core.inputtransformer2 import TransformerManager

from lcel.check import magics, notebooks
from tests.check.project import BAD_CALL, GOOD_CALL, PROMPT, notebook

CELLS = {
    "%pip install x\nx = 1": "pass\nx = 1",
    "!echo it's \\\n  long\nx = 1": "pass\n\nx = 1",
    '!echo """\nx = 1\n!echo (\ny = 2': "pass\nx = 1\npass\ny = 2",
    "# Install.\n\n!pip install x": "# Install.\n\npass",
    "if x:\n    files = !ls": 'if x:\n    files = eval("")',
    "os.environ['X'] = %pwd": "os.environ['X'] = eval(\"\")",
    "a, b = !ls": 'a, b = eval("")',
    "for x in y:\n\t!echo {x}\n\tz = x": "for x in y:\n\tpass\n\tz = x",
    "chain.invoke??": "pass",
    "?chain": "pass",
    "np.*load*?": "pass",
    ",print a b\n;print a b\n/print a": "pass\npass\npass",
    "  x = 1\n  if x:\n    y = 2": "x = 1\nif x:\n  y = 2",
    "\n\n  !ls\n  x = 1": "\n\npass\nx = 1",
    ">>> if x:\n...     y = 2": "if x:\n    y = 2",
    "In [1]: if x:\n   ...:     y = 2": "if x:\n    y = 2",
    "x = 1\r\n!ls\r\n": "x = 1\npass\n",
    "\n%%bash\nls -l": "",
    "%%writefile app.py\nx = 1": "",
}
# IPython hands these bodies to a magic, or decides when it runs them.
BEYOND_THE_TRANSFORMER = {
    "# Colab only.\n%%sh\nls -l": "",
    "%%time\nx = 1": "pass\nx = 1",
    "%%capture --no-stderr\n%pip install x\nx = 1": "pass\npass\nx = 1",
    "%time x = f(1)": "pass; x = f(1)",
    "%time for x in y: f(x)": "pass",
    "pip install x": "pass",
    "cd ..": "pass",
}
PYTHON = [
    'x = """\n!important\nWhy?\n%s = %d\n"""',
    "x = (1\n% 2\n!= 3)",
    "x = 1 \\\n  % 2",
    'print("f(a) = %s" % x)',
    "x = 1  # a = %s, why?",
    "x = y != 3",
    "run and cat",
    "env = 1",
    "x = '\\d'",
    'x = """\n>>> 1\n... 2\n"""',
    "def f():\n    ...",
]


def translated(cell):
    return "\n".join(line.text for line in magics.as_python(cell))


@pytest.mark.parametrize(("cell", "python"), (CELLS | BEYOND_THE_TRANSFORMER).items())
def test_magics_go(cell, python):
    assert translated(cell) == python


@pytest.mark.parametrize("cell", PYTHON)
def test_python_stays(cell):
    assert translated(cell) == cell


class WithoutMagics(ast.NodeTransformer):
    """IPython's calls of magics, as `magics` writes them."""

    def visit_Expr(self, node):
        is_magic = ast.unparse(node).startswith(("get_ipython()", "print("))
        return ast.Pass() if is_magic else node

    def visit_Call(self, node):
        is_magic = ast.unparse(node).startswith("get_ipython()")
        return ast.parse('eval("")', mode="eval").body if is_magic else node


@pytest.mark.parametrize("cell", CELLS)
def test_ipython_reads_the_same_python(cell):
    theirs = WithoutMagics().visit(ast.parse(TransformerManager().transform_cell(cell)))
    assert ast.unparse(theirs) == ast.unparse(ast.parse(translated(cell) or "pass"))


@pytest.mark.parametrize(
    ("metadata", "is_python"),
    [
        ({}, True),
        ({"kernelspec": {"language": "R"}}, False),
        ({"kernelspec": {"name": "ir"}, "language_info": {"name": "R"}}, False),
        ({"language_info": {"name": "typescript"}}, False),
        ({"language_info": {"name": "Python"}}, True),
        ({"language_info": {"name": "plaintext"}}, True),
        ({"kernelspec": {"language": ""}, "language_info": {"name": ""}}, True),
    ],
)
def test_only_a_notebook_in_python_holds_python(metadata, is_python):
    assert notebooks.read(notebook("x = 1", **metadata)).text == "x = 1" * is_python


def test_a_cell_may_have_a_language_of_its_own():
    cell = {"cell_type": "code", "source": "ls -l", "metadata": {"vscode": {"languageId": "sh"}}}
    assert notebooks.read(json.dumps({"cells": [cell]}).encode()) == ("", [], [])


@pytest.mark.parametrize(
    ("saved", "words"),
    [
        ("<<<<<<< HEAD", "not JSON"),
        ("[" * 100_000, "not JSON"),
        ('{"worksheets": []}', "format 4"),
        ('{"cells": [{"cell_type": "code", "source": [1]}]}', "its cell 1"),
    ],
    ids=["conflict", "deep", "old", "odd cell"],
)
def test_what_is_no_notebook_is_refused(saved, words):
    with pytest.raises(ValueError, match=words):
        notebooks.read(saved.encode())


def test_errors_name_the_cell_and_its_line(project):
    awaiting = "async for _ in prompt.astream({'topic': 1}): pass\nawait prompt.ainvoke({})"
    cells = ["!pip install lcel\nfrom demo import prompt", f"%%time\n{BAD_CALL}", awaiting]
    cells += ["from __future__ import annotations", f"%time {BAD_CALL}"]
    project.write({"demo.py": PROMPT, "demo.ipynb": notebook(*cells)})
    expected = ["demo.ipynb:cell 3:2", "demo.ipynb:cell 4:2", "demo.ipynb:cell 6:1"]
    assert project.check().places == expected


def test_a_bad_cell_costs_that_cell(project):
    cells = [PROMPT, "x\nKEY = <your-key>", "x = (", '"""', "x\nbreak", "'\ud83d'\0", BAD_CALL]
    project.write({"demo.ipynb": notebook(*cells)})
    outcome = project.check()
    assert outcome.places == ["demo.ipynb:cell 8:1"]
    cells = ["3:2", "4:1", "5:1", "6:2", "7:1"]
    assert outcome.unchecked == [f"demo.ipynb:cell {each}" for each in cells]
    assert outcome.summary.startswith("1 error in 1 file, and 5 cells not checked.")


def test_a_cell_may_have_newer_syntax_than_the_commands_python(project):
    newer = 'type Row = dict\ntext = f"{ {"a": 1}["a"] }"\n'
    project.write({"demo.ipynb": notebook(PROMPT, newer + BAD_CALL)})
    assert project.check().places == ["demo.ipynb:cell 3:3"]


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
