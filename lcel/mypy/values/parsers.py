"""What a `JsonOutputParser` gives. It is declared as `Any`, but is never a message or a model."""

from mypy.nodes import CallExpr, Expression
from mypy.types import Type, UnionType

from lcel.mypy.algebra.shapes import ANY
from lcel.mypy.pipelines.rows import plain_dict
from lcel.mypy.syntax.calls import call_of, last_step
from lcel.mypy.syntax.checker import Checker
from lcel.mypy.syntax.statements import method_name, receiver


def parsed_json(checker: Checker, expr: Expression) -> Type | None:
    method = method_name(expr)
    if not isinstance(expr, CallExpr) or method not in ("invoke", "ainvoke", "parse"):
        return None
    if not call_of(last_step(checker.sources, receiver(expr)), "JsonOutputParser"):
        return None
    parsed = UnionType([plain_dict(checker), checker.named("builtins.list", ANY), ANY])
    return checker.named("typing.Coroutine", ANY, ANY, parsed) if method == "ainvoke" else parsed
