"""What an event of `astream_events` holds, where the code has asked which kind it is."""

from typing import TypeGuard

from mypy.nodes import ComparisonExpr, Expression, IndexExpr, StrExpr
from mypy.types import Instance, Type

from lcel.mypy.syntax.checker import Checker
from lcel.mypy.syntax.statements import item_read
from lcel.mypy.values.type_tests import passed_tests


def streamed_in_an_event(checker: Checker, expr: Expression) -> Type | None:
    """`event["data"]["chunk"]`, where the event has been found to be a chat model's."""
    if not _is_item(expr, "chunk") or not _is_item(checker.resolve(expr.base), "data"):
        return None
    home = checker.sources.home(expr)
    if not home.attributes_named("astream_events") or home.attributes_named("runs"):
        return None  # The client of LangGraph's server gives the same events as plain JSON.
    if not any(map(_asks_for_a_models_chunk, passed_tests(home, expr))):
        return None
    chunk = checker.defined("langchain_core.messages.ai.AIMessageChunk")
    return Instance(chunk, []) if chunk else None


def _is_item(expr: Expression, key: str) -> TypeGuard[IndexExpr]:
    return isinstance(expr, IndexExpr) and item_read(expr) == (expr.base, key)


def _asks_for_a_models_chunk(test: Expression) -> bool:
    match test:
        case ComparisonExpr(operators=["=="], operands=[_, StrExpr(value="on_chat_model_stream")]):
            return True
    return False
