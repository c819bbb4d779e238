"""What the command adds to an environment: its own copies of the libraries, and their old names."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from lcel.check import environment
from lcel.check.environment import Environment, importable

# Without these there is nothing to follow. Any other library that is missing is just unknown.
ESSENTIAL = {"langchain", "langchain_core", "langgraph"}
# Their types and lcel's are written in terms of these.
LENT = ESSENTIAL | {"lcel", "langchain_protocol", "returns", "mypy_extensions", "typing_extensions"}
LENT |= {"annotated_types", "pydantic", "pydantic_core", "typing_inspection"}

# The modules that LangChain 1 no longer has, and those of `langchain_core` that they passed on.
OLD_MODULES = {
    "callbacks": ["callbacks"],
    "callbacks.base": ["callbacks.base"],
    "callbacks.manager": ["callbacks.manager"],
    "docstore.document": ["documents"],
    "output_parsers": ["output_parsers"],
    "output_parsers.json": ["output_parsers.json"],
    "output_parsers.openai_functions": ["output_parsers.openai_functions"],
    "output_parsers.openai_tools": ["output_parsers.openai_tools"],
    "prompts": ["prompts"],
    "prompts.base": ["prompts"],
    "prompts.chat": ["prompts.chat"],
    "prompts.few_shot": ["prompts.few_shot"],
    "prompts.prompt": ["prompts.prompt"],
    "schema": ["agents", "documents", "messages", "output_parsers", "outputs", "retrievers"],
    "schema.agent": ["agents"],
    "schema.document": ["documents"],
    "schema.embeddings": ["embeddings"],
    "schema.language_model": ["language_models"],
    "schema.messages": ["messages"],
    "schema.output": ["outputs"],
    "schema.output_parser": ["output_parsers"],
    "schema.prompt_template": ["prompts"],
    "schema.retriever": ["retrievers"],
    "schema.runnable": ["runnables"],
    "schema.runnable.base": ["runnables.base"],
    "schema.runnable.config": ["runnables.config"],
    "schema.runnable.history": ["runnables.history"],
    "schema.runnable.passthrough": ["runnables.passthrough"],
    "schema.vectorstore": ["vectorstores"],
}


class Loan(NamedTuple):
    """The command's own `folders`, which come last. What is `withheld` there is to stay unknown."""

    folders: list[Path]
    withheld: set[str]


def loan(project: Environment) -> Loan:
    """lcel's own types are always lent, and the libraries only if some are missing."""
    folders = [Path(__file__).parents[2]]
    if lacking(project):
        folders += environment.own().folders
    folders = [each for each in dict.fromkeys(folders) if each not in project.folders]
    withheld = names_in(folders) - names_in(project.folders) - LENT - sys.stdlib_module_names
    return Loan(folders, withheld)


def lacking(where: Environment) -> set[str]:
    """The essential libraries that are not there. A folder of the project's may have the name."""
    found = set()
    for name in ESSENTIAL:
        packages = (importable(folder).get(name) for folder in where.folders)
        if not any(each and _is_library(each) for each in packages):
            found.add(name)
    return found


def names_in(folders: Iterable[Path]) -> set[str]:
    return {name for folder in folders for name in importable(folder)}


def write_old_modules(folder: Path) -> None:
    """The folder's `langchain` has no `__init__`, so mypy prefers a real module of that name."""
    for old, homes in OLD_MODULES.items():
        lines = [f"from langchain_core.{home} import *" for home in homes]
        lines.append("def __getattr__(name): ...  # The rest went to other packages.\n")
        stub = folder.joinpath("langchain", *old.split("."), "__init__.pyi")
        if environment.text_of(stub) != "\n".join(lines):
            stub.parent.mkdir(parents=True, exist_ok=True)
            stub.write_text("\n".join(lines))


def _is_library(package: Path) -> bool:
    return (package / "py.typed").exists()
