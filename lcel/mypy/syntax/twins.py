"""LangChain's messages pass for lcel's at run time, and so they fit an `AnyMessage`."""

from collections.abc import Callable

from mypy.nodes import ImportFrom, MypyFile, SymbolTableNode, TypeInfo
from mypy.types import Instance
from mypy.typestate import type_state

from lcel.mypy.syntax.private import promotions

#: Each class, by the module of LangChain's that defines it.
CLASSES = {
    "ai": "AIMessage",
    "human": "HumanMessage",
    "modifier": "RemoveMessage",
    "system": "SystemMessage",
    "tool": "ToolMessage",
}

Lookup = Callable[[str], SymbolTableNode | None]


def promote(module: MypyFile, lookup: Lookup) -> None:
    """Only while a module that may hold such a chat is checked: ours are dicts, and theirs not."""
    is_wanted = any(_brings_a_chat(each) for each in module.imports if isinstance(each, ImportFrom))
    for home, name in CLASSES.items():
        names = f"langchain_core.messages.{home}.{name}", f"lcel.llm.messages.{name}"
        match [symbol and symbol.node for symbol in map(lookup, names)]:
            case [TypeInfo() as theirs, TypeInfo() as ours] if is_wanted != bool(
                promotions(theirs)
            ):
                promotions(theirs)[:] = [Instance(ours, [])] if is_wanted else []
                type_state.reset_all_subtype_caches()


def _brings_a_chat(statement: ImportFrom) -> bool:
    if statement.id == "lcel.llm":
        return any(name == "AnyMessage" for name, _ in statement.names)
    return statement.id == "lcel.graph"
