"""What a method gives, by its name alone, where nothing says whose method it is."""

from mypy.nodes import (
    CallExpr,
    Expression,
)
from mypy.types import Instance, Type

from lcel.mypy.algebra.shapes import ANY
from lcel.mypy.syntax.checker import Checker
from lcel.mypy.syntax.makers import maker_of
from lcel.mypy.syntax.statements import method_name, receiver
from lcel.mypy.values.outputs import call_giving

#: A vector store's methods, and whether each gives scores beside its documents.
SEARCHES = {
    "similarity_search": False,
    "max_marginal_relevance_search": False,
    "similarity_search_with_score": True,
    "similarity_search_with_relevance_scores": True,
}


def of_any_step(checker: Checker, expr: Expression) -> Type | None:
    """`ainvoke` and `astream` are async, whatever the step that they are called on."""
    if not isinstance(expr, CallExpr) or method_name(expr) not in ("ainvoke", "astream"):
        return None
    if not checker.may_guess(expr) or not checker.is_of_no_class(expr):
        return None
    if method_name(expr) == "astream":
        return checker.named("typing.AsyncIterator", ANY)
    return call_giving(checker, expr, ANY)


def found_in_a_store(checker: Checker, expr: Expression) -> Type | None:
    """Most vector stores come from packages of their own, and are passed around untyped."""
    method = method_name(expr)
    document = checker.defined("langchain_core.documents.base.Document")
    if method not in SEARCHES or document is None or not checker.may_guess(expr):
        return None
    made = checker.resolve(receiver(expr))
    if not maker_of(checker.sources, made, ("langchain",)) or not checker.is_of_no_class(expr):
        return None
    item: Type = Instance(document, [])
    if SEARCHES[method]:
        item = checker.tuple_of([item, checker.named("builtins.float")])
    return checker.named("builtins.list", item)
