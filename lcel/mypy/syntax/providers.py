"""Models, retrievers and savers that mypy does not know, as when their package is not installed.

Each provider's package is called `langchain_...`, and each of its chat models `Chat...`.
"""

from mypy import nodes
from mypy.nodes import CallExpr, Expression
from mypy.types import Instance, Type
from mypy.typevars import fill_typevars_with_any

from lcel.mypy.algebra.names import library_name
from lcel.mypy.syntax.private import Mypy
from lcel.mypy.syntax.sources import is_users
from lcel.mypy.syntax.statements import method_name, receiver

CHAT_MODELS = "langchain_core.language_models.chat_models"
RETRIEVERS = "langchain_core.retrievers"
#: With one of these, a name such as `ChatResult` is no model's.
OF_OTHER_CLASSES = ("Generation", "History", "Loader", "Message", "Prompt", "Result", "Session")


def imports_a_provider(module: nodes.MypyFile) -> bool:
    imported = (each.id for each in module.imports if isinstance(each, nodes.ImportFrom))
    return is_users(module) and any(each.startswith("langchain_") for each in imported)


def unknown_model(checker: Mypy, expr: Expression) -> Instance | None:
    if not isinstance(expr, CallExpr) or not _makes_a_model(checker, expr):
        return None
    return any_chat_model(checker)


def any_chat_model(checker: Mypy) -> Instance | None:
    base = checker.defined(f"{CHAT_MODELS}.BaseChatModel")
    return Instance(base, []) if base else None


def any_retriever(checker: Mypy) -> Instance | None:
    base = checker.defined(f"{RETRIEVERS}.BaseRetriever")
    return Instance(base, []) if base else None


def _makes_a_model(checker: Mypy, call: CallExpr) -> bool:
    if _is_a_chat_model(_missing_name(checker, call.callee, "langchain_")):
        return True
    # Given an unknown argument, mypy cannot choose among its overloads.
    return library_name(getattr(call.callee, "fullname", "")) == "init_chat_model"


def _is_a_chat_model(name: str) -> bool:
    is_named_so = name.removeprefix("Azure").startswith("Chat")
    return is_named_so and not any(word in name for word in OF_OTHER_CLASSES)


def unopened_saver(checker: Mypy, expr: Expression) -> Type | None:
    """Whichever database it is for, `from_conn_string` gives a context manager."""
    if method_name(expr) != "from_conn_string":
        return None
    name = _missing_name(checker, receiver(expr), "langgraph.")
    if not name.endswith(("Saver", "Store")):
        return None
    kind = "AbstractAsyncContextManager" if name.startswith("Async") else "AbstractContextManager"
    manager = checker.defined(f"contextlib.{kind}")
    return fill_typevars_with_any(manager) if manager else None


def _missing_name(checker: Mypy, expr: Expression, package: str) -> str:
    """The real name of what is imported from a package that is not installed."""
    match expr:
        case nodes.NameExpr(node=nodes.Var(is_suppressed_import=True)) if checker.is_surveying():
            return checker.sources.home(expr).imported_from(package).get(expr.name, "")
    return ""
