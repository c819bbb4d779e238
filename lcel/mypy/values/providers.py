"""A chat model that mypy does not know for one, as when its provider's package is not installed.

Each provider's package is called `langchain_...`, and each of its chat models `Chat...`.
"""

from functools import lru_cache

from mypy import nodes
from mypy.nodes import CallExpr, Expression
from mypy.types import Instance

from lcel.mypy.syntax.bindings import Bindings
from lcel.mypy.syntax.calls import call_of
from lcel.mypy.syntax.checker import Checker
from lcel.mypy.syntax.other_modules import is_users

CHAT_MODELS = "langchain_core.language_models.chat_models"


def imports_a_provider(module: nodes.MypyFile) -> bool:
    imported = (each.id for each in module.imports if isinstance(each, nodes.ImportFrom))
    return is_users(module) and any(each.startswith("langchain_") for each in imported)


def unknown_model(checker: Checker, expr: Expression) -> Instance | None:
    if not isinstance(expr, CallExpr) or not _makes_a_model(checker, expr):
        return None
    base = checker.defined(f"{CHAT_MODELS}.BaseChatModel")
    return Instance(base, []) if base else None


def _makes_a_model(checker: Checker, call: CallExpr) -> bool:
    match call.callee:
        case nodes.NameExpr(node=nodes.Var(is_suppressed_import=True), name=name):
            return checker.is_surveying() and name in _imported_models(checker.sources.home(call))
    # Given an unknown argument, mypy cannot choose among its overloads.
    return call_of(call, "init_chat_model") is not None


@lru_cache(maxsize=64)
def _imported_models(home: Bindings) -> set[str]:
    found = set()
    for statement in home.statements:
        if isinstance(statement, nodes.ImportFrom) and statement.id.startswith("langchain_"):
            for name, alias in statement.names:
                if name.removeprefix("Azure").startswith("Chat") and "History" not in name:
                    found.add(alias or name)
    return found
