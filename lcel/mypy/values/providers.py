"""A chat model from a package that is not installed, as in a fresh clone.

Each provider's package is called `langchain_...`, and each of its chat models `Chat...`.
"""

from functools import lru_cache

from mypy import nodes
from mypy.nodes import CallExpr, Expression
from mypy.types import Instance

from lcel.mypy.syntax.bindings import Bindings
from lcel.mypy.syntax.checker import Checker
from lcel.mypy.syntax.other_modules import is_users

CHAT_MODELS = "langchain_core.language_models.chat_models"


def imports_a_provider(module: nodes.MypyFile) -> bool:
    imported = (each.id for each in module.imports if isinstance(each, nodes.ImportFrom))
    return is_users(module) and any(each.startswith("langchain_") for each in imported)


def missing_model(checker: Checker, expr: Expression) -> Instance | None:
    match expr:
        case CallExpr(callee=nodes.NameExpr(node=nodes.Var(is_suppressed_import=True)) as name):
            is_one = checker.is_surveying() and name.name in _imported_models(
                checker.sources.home(expr)
            )
            base = checker.defined(f"{CHAT_MODELS}.BaseChatModel") if is_one else None
            return Instance(base, []) if base else None
    return None


@lru_cache(maxsize=64)
def _imported_models(home: Bindings) -> set[str]:
    found = set()
    for statement in home.statements:
        if isinstance(statement, nodes.ImportFrom) and statement.id.startswith("langchain_"):
            for name, alias in statement.names:
                if name.removeprefix("Azure").startswith("Chat") and "History" not in name:
                    found.add(alias or name)
    return found
