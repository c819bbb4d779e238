"""Values that the source spells out: strings, lists and dicts, in place or behind a name."""

from collections.abc import Callable
from functools import partial
from string import Formatter

from mypy import nodes
from mypy.nodes import Expression
from mypy.types import TypedDictType, get_proper_type

from lcel.mypy.algebra.names import END, GAP, START, library_name
from lcel.mypy.algebra.shapes import ANY, Each, Row, Shape, as_row, either, extend, literal_text
from lcel.mypy.syntax.calls import callee_name
from lcel.mypy.syntax.checker import Checker
from lcel.mypy.syntax.redefinitions import plain
from lcel.mypy.syntax.statements import receiver

TIDYING_FUNCTIONS = ("textwrap.dedent", "inspect.cleandoc")
TIDYING = ("strip", "lstrip", "rstrip")
CASES = {each.__name__: each for each in (str.lower, str.upper, str.capitalize, str.title)}
ENDS = {"START": START, "END": END}

Pieces = list[str | Expression]


def text(checker: Checker, expr: Expression | None) -> str | None:
    """The string that an expression stands for, give or take white space around its lines."""
    found = text_with_gaps(checker, expr)
    return None if GAP in found else found


def text_with_gaps(checker: Checker, expr: Expression | None) -> str:
    """As much of a string as the source spells out, with `GAP` for each part that is computed."""
    if expr is None:
        return GAP
    return "".join(map(_spelt_out, pieces(checker, expr)))


def _spelt_out(piece: str | Expression) -> str:
    return piece if isinstance(piece, str) else GAP


def pieces(checker: Checker, written: Expression) -> Pieces:
    """A string as the parts that the source spells out, and the expressions between them."""
    known = partial(pieces, checker)
    match expr := checker.resolve(written):
        case nodes.StrExpr():
            return [expr.value]
        case nodes.OpExpr(op="+"):
            return known(expr.left) + known(expr.right)
        case nodes.CallExpr(args=[inner]) if callee_name(expr) in TIDYING_FUNCTIONS:
            return known(inner)
        case nodes.CallExpr(callee=nodes.MemberExpr() as method, args=[]) if method.name in TIDYING:
            return known(method.expr)
        case nodes.CallExpr(callee=nodes.MemberExpr() as method, args=[]) if method.name in CASES:
            whole = text(checker, method.expr)
            return [written if whole is None else CASES[method.name](whole)]
        # mypy reads an f-string as a `join` of pieces, each plain or a `format` of one value.
        case nodes.CallExpr(callee=nodes.MemberExpr(name="join", expr=glue), args=[listed]):
            parts = items(checker, listed)
            if not parts:
                return [written]
            glued = (each for part in parts[1:] for each in known(glue) + known(part))
            return [*known(parts[0]), *glued]
        case nodes.CallExpr(
            callee=nodes.MemberExpr(name="format", expr=nodes.StrExpr(value="{:{}}")),
            args=[inner, nodes.StrExpr(value="")],
        ):
            return known(inner)
        case nodes.CallExpr(callee=nodes.MemberExpr(name="format"), arg_names=[str(), *_]):
            return _formatted(checker, expr)
        case nodes.MemberExpr(name="__name__", expr=named):
            function = getattr(checker.resolve(named), "node", None)
            return [plain(function.name) if isinstance(function, nodes.FuncDef) else written]
        case nodes.MemberExpr(name="value", expr=nodes.MemberExpr() as member):  # Of an enum.
            return known(member) if text_with_gaps(checker, member) != GAP else [written]
        case nodes.MemberExpr() if held := checker.sources.enum_value(expr):
            return known(held)
        case nodes.RefExpr() if library_name(expr.fullname) in ENDS:
            return [ENDS[expr.fullname.rpartition(".")[2]]]
        case nodes.RefExpr(node=nodes.Var(is_final=True)):
            return [literal_text(get_proper_type(checker.type_of(expr))) or written]
    return [written]


def _formatted(checker: Checker, call: nodes.CallExpr) -> Pieces:
    """The text of `template.format(name=...)`, in which `{{` has become `{`."""
    template = text(checker, receiver(call))
    given = dict(zip(call.arg_names, call.args))
    try:
        parsed = [*Formatter().parse(template or "")]
    except ValueError:
        return [call]
    found: Pieces = []
    for before, field, _, _ in parsed:
        found.append(before)
        if field is None:
            continue
        if field in given:
            found += pieces(checker, given[field])
        else:
            found.append(call)
    return found or [call]


def items(checker: Checker, expr: Expression | None) -> list[Expression] | None:
    """The items of a list or tuple display."""
    found = expr and checker.resolve(expr)
    if not isinstance(found, nodes.ListExpr | nodes.TupleExpr):
        return None
    if any(isinstance(item, nodes.StarExpr) for item in found.items):
        return None
    return found.items


def is_a_list(checker: Checker, expr: Expression) -> bool:
    return isinstance(checker.resolve(expr), nodes.ListExpr)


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
        # `{**unknown, ...}` extends that dict. Anywhere later, it may replace what came before.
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
        if written is not None:
            return written
        held = get_proper_type(types.get(expr) or checker.recorded(expr) or ANY)
        # A name that is assigned anew may have gained keys that its annotation lacks.
        home = checker.sources.home(expr)
        is_altered = len(home.of(expr)) > 1 or home.is_changed(home.symbol(expr))
        return extend(ANY, held.items) if is_altered and isinstance(held, TypedDictType) else held

    return shape(argument)


def is_set(flag: Expression | None) -> bool:
    """Whether a flag that defaults to False may be true."""
    return flag is not None and not (isinstance(flag, nodes.NameExpr) and flag.name == "False")
