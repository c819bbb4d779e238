"""Values that the source spells out: strings, lists and dicts, in place or behind a name."""

from collections.abc import Callable, Iterator
from functools import partial

from mypy import nodes
from mypy.nodes import Expression
from mypy.types import get_proper_type

from lcel.mypy.algebra.names import library_name
from lcel.mypy.algebra.shapes import ANY, Each, Row, Shape, as_row, either, extend, literal_text
from lcel.mypy.syntax.calls import Call, callee_name
from lcel.mypy.syntax.checker import Checker
from lcel.mypy.syntax.statements import method_name, receiver

TIDYING_FUNCTIONS = ("textwrap.dedent", "inspect.cleandoc")
TIDYING_METHODS = ("strip", "lstrip", "rstrip")
ENDS = {"START": "__start__", "END": "__end__"}
GAP = "\0"


def text(checker: Checker, expr: Expression | None) -> str | None:
    """The string that an expression stands for, give or take white space around its lines."""
    found = text_with_gaps(checker, expr)
    return None if GAP in found else found


def text_with_gaps(checker: Checker, expr: Expression | None) -> str:
    """As much of a string as the source spells out, with `GAP` for each part that is computed."""
    known = partial(text_with_gaps, checker)
    match expr := expr and checker.resolve(expr):
        case nodes.StrExpr():
            return expr.value
        case nodes.OpExpr(op="+"):
            return known(expr.left) + known(expr.right)
        case nodes.CallExpr(args=[inner]) if callee_name(expr) in TIDYING_FUNCTIONS:
            return known(inner)
        case nodes.CallExpr(callee=nodes.MemberExpr() as method, args=[]):
            return known(method.expr) if method.name in TIDYING_METHODS else GAP
        # mypy reads an f-string as a `join` of pieces, each plain or a `format` of one value.
        case nodes.CallExpr(callee=nodes.MemberExpr(name="join", expr=glue), args=[listed]):
            pieces = items(checker, listed)
            return GAP if pieces is None else known(glue).join(map(known, pieces))
        case nodes.CallExpr(
            callee=nodes.MemberExpr(name="format", expr=nodes.StrExpr(value="{:{}}")),
            args=[inner, nodes.StrExpr(value="")],
        ):
            return known(inner)
        case nodes.RefExpr() if library_name(expr.fullname) in ENDS:
            return ENDS[expr.fullname.rpartition(".")[2]]
        case nodes.RefExpr(node=nodes.Var(is_final=True)):
            return literal_text(get_proper_type(checker.type_of(expr))) or GAP
    return GAP


def possible_texts(checker: Checker, expr: Expression | None) -> list[str]:
    """Each string that an expression may be, with gaps: a loop's variable, or a parameter, too."""
    home = checker.sources.home(expr) if expr else checker.bindings
    node = getattr(expr, "node", None)
    function = home.parameters.get(node) if isinstance(node, nodes.Var) else None
    options: list[Expression | None]
    if function and isinstance(node, nodes.Var) and (calls := home.calls_of(function)):
        place = [each.variable for each in function.arguments].index(node) - bool(function.info)
        options = [Call(each, "").argument(node.name, place) for each in calls]
    elif expr and [bool(each.block) for each in home.of(expr)] == [False]:
        options = _firsts(checker, home.of(expr)[0].value)
    else:
        options = [expr]
    return [text_with_gaps(checker, each) for each in options]


def _firsts(checker: Checker, looped: Expression) -> list[Expression | None]:
    """The keys of a dict, the items of a list, or the first of each pair in it."""
    table = checker.resolve(
        receiver(looped) if method_name(looped) in ("items", "keys") else looped
    )
    if isinstance(table, nodes.DictExpr):
        return [key for key, _ in table.items]
    return [(items(checker, each) or [each])[0] for each in items(checker, table) or ()] or [None]


def ways(checker: Checker, expr: Expression) -> Iterator[Expression]:
    """The sides of a conditional, or the items of a list."""
    match found := checker.resolve(expr):
        case nodes.ConditionalExpr():
            parts = [found.if_expr, found.else_expr]
        case nodes.ListExpr() | nodes.TupleExpr():
            parts = found.items
        case nodes.ListComprehension():
            parts = [found.generator.left_expr]
        case _:
            parts = []
            yield expr if isinstance(found, nodes.StrExpr | nodes.RefExpr) else found
    for part in parts:
        yield from ways(checker, part)


def items(checker: Checker, expr: Expression | None) -> list[Expression] | None:
    """The items of a list or tuple display."""
    found = expr and checker.resolve(expr)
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


def keyed(checker: Checker, expr: Expression) -> dict[str | None, Expression] | None:
    """`entries` by key, behind a name too, and also of a call to a `TypedDict` class."""
    match expr := checker.resolve(expr):
        case nodes.CallExpr(callee=nodes.RefExpr(node=nodes.TypeInfo() as info)) if (
            info.typeddict_type
        ):
            return dict(zip(expr.arg_names, expr.args))
    found = entries(checker, expr)
    return None if found is None else dict(found)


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
        written = display(checker, checker.resolve(expr) if named else expr, shape)
        return types.get(expr) or checker.recorded(expr) or ANY if written is None else written

    return shape(argument)


def is_set(flag: Expression | None) -> bool:
    """Whether a flag that defaults to False may be true."""
    return flag is not None and not (isinstance(flag, nodes.NameExpr) and flag.name == "False")
