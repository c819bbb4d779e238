"""Values that the source spells out: strings, lists and dicts, in place or behind a name."""

from collections.abc import Callable

from mypy import nodes
from mypy.nodes import Expression
from mypy.types import get_proper_type

from lcel.mypy.algebra.shapes import ANY, Each, Row, Shape, as_row, either, extend, literal_text
from lcel.mypy.syntax.calls import callee_name
from lcel.mypy.syntax.checker import Checker

TIDYING_FUNCTIONS = ("textwrap.dedent", "inspect.cleandoc")
TIDYING_METHODS = ("strip", "lstrip", "rstrip")


def text(checker: Checker, expr: Expression | None) -> str | None:
    """The string that an expression stands for, give or take white space around its lines."""
    if expr is None:
        return None
    match expr := checker.bindings.resolve(expr):
        case nodes.StrExpr():
            return expr.value
        case nodes.OpExpr(op="+"):
            left, right = text(checker, expr.left), text(checker, expr.right)
            return None if left is None or right is None else left + right
        case nodes.CallExpr(args=[inner]) if callee_name(expr) in TIDYING_FUNCTIONS:
            return text(checker, inner)
        case nodes.CallExpr(callee=nodes.MemberExpr() as method, args=[]):
            return text(checker, method.expr) if method.name in TIDYING_METHODS else None
        case nodes.RefExpr(node=nodes.Var(is_final=True)):
            return literal_text(get_proper_type(checker.type_of(expr)))
    return None


def items(checker: Checker, expr: Expression | None) -> list[Expression] | None:
    """The items of a list or tuple display."""
    found = expr and checker.bindings.resolve(expr)
    if not isinstance(found, nodes.ListExpr | nodes.TupleExpr):
        return None
    return None if any(isinstance(item, nodes.StarExpr) for item in found.items) else found.items


def entries(checker: Checker, expr: Expression) -> list[tuple[str | None, Expression]] | None:
    """The keys and values of `{...}` or `dict(...)`, with None for the key of `**spread`."""
    if isinstance(expr, nodes.CallExpr) and callee_name(expr) == "builtins.dict":
        return list(zip(expr.arg_names, expr.args))
    if not isinstance(expr, nodes.DictExpr):
        return None
    keys = [text(checker, key) for key, _ in expr.items]
    if any(key is None and written for key, (written, _) in zip(keys, expr.items)):
        return None
    return [(key, value) for key, (_, value) in zip(keys, expr.items)]


def merge(parts: list[tuple[str | None, Shape]]) -> Shape:
    """The row that `entries` with these shapes make."""
    row: Shape = Row({})
    for key, value in parts:
        spread = as_row(value)
        if key is not None:
            row = extend(row, {key: value})
        elif spread and spread.rest is None:
            row = extend(row, spread.fields)
        elif row == Row({}):
            row = extend(value, {})
        else:
            row = extend(ANY, spread.fields if spread else {})
    return row


def display(
    checker: Checker, expr: Expression, inner: Callable[[Expression], Shape]
) -> Shape | None:
    """The shape of a dict or list that is written out, with `inner` for what it holds."""
    if (found := entries(checker, expr)) is not None:
        return merge([(key, inner(value)) for key, value in found])
    if isinstance(expr, nodes.ListComprehension):
        return Each(inner(expr.generator.left_expr))
    if isinstance(expr, nodes.ListExpr) and (listed := items(checker, expr)) is not None:
        return Each(either(map(inner, listed)))
    return None


def value(checker: Checker, argument: Expression) -> Shape:
    """The shape of an argument. A dict that is written out keeps the type of each key."""
    types = checker.trial(argument).parts

    def shape(expr: Expression) -> Shape:
        # An annotation on a name says how much of its value is meant to be known.
        named = isinstance(expr, nodes.NameExpr) and getattr(expr.node, "is_inferred", False)
        written = display(checker, checker.bindings.resolve(expr) if named else expr, shape)
        return types.get(expr) or checker.recorded(expr) if written is None else written

    return shape(argument)


def is_set(flag: Expression | None) -> bool:
    """Whether a flag that defaults to False may be true."""
    return flag is not None and not (isinstance(flag, nodes.NameExpr) and flag.name == "False")
