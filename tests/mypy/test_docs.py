"""mypy says what the README and the page on typing say it does."""

import doctest
import re

import pytest

from tests.mypy import checkers
from tests.support import ROOT
from tests.test_docs import examples

THEIR_IMPORTS = """
from langchain_core.messages import AIMessage
from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompt_values import PromptValue as ChatPromptValue
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import RunnablePassthrough
"""


def messages(folder, source, cache):
    errors = checkers.mypy(folder, checkers.write(folder, {"page": source}), cache=cache)
    return [each.message for each in errors]


@pytest.mark.parametrize("library", ["lcel", "langchain-core"])
def test_the_error_in_the_readme(library, tmp_path, cache):
    readme = ROOT / "README.md"
    source = doctest.script_from_examples(examples(readme)[1]).replace('"notes":', '"note":')
    if library == "langchain-core":
        source = THEIR_IMPORTS + re.sub(r"from lcel.*", "", source)
        source = source.replace("prompt[0].text", "prompt.to_string()")
    quoted = re.findall(r"^error: (.*)", readme.read_text("utf-8"), re.M)
    assert messages(tmp_path, source, cache) == quoted


def test_the_examples_pass_and_the_table_has_the_errors(tmp_path, cache):
    page = ROOT / "docs/typing.md"
    table = re.findall(r"^\| `(.*)` \| `(.*)` \|$", page.read_text("utf-8"), re.M)
    assert table
    source = "\n".join(examples(page) + [code.replace(r"\|", "|") for code, _ in table])
    found = [each.rpartition("  [")[0] for each in messages(tmp_path, source, cache)]
    assert found == [message for _, message in table]


def test_the_agent_of_the_page_passes_strict_pyright(tmp_path):
    (agent,) = (each for each in examples(ROOT / "docs/typing.md") if "interrupt" in each)
    files = checkers.write(tmp_path, {"page": f"from typing import TypedDict\n{agent}"})
    assert checkers.pyright(tmp_path, files, mode="strict") == []


def test_the_command_prints_what_the_readme_opens_with(tmp_path, cache):
    readme = ROOT / "README.md"
    checkers.write(tmp_path, {"app": examples(readme)[0]})
    (shown,) = re.findall(r"^\$ lcel check\n(.*?)^```", readme.read_text("utf-8"), re.M | re.S)
    assert checkers.run(tmp_path, "lcel", "check", f"--cache-dir={cache}") == shown
