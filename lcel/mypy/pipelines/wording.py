"""Messages, in the words of the program that is being checked."""

from json import dumps
from textwrap import shorten

from mypy import nodes
from mypy.nodes import Expression
from mypy.types import Type

from lcel.mypy.algebra.needs import Mismatch
from lcel.mypy.algebra.phrases import lacking
from lcel.mypy.algebra.shapes import (
    Answer,
    Both,
    Each,
    Either,
    MayNarrowTo,
    Row,
    RowOrValue,
    Shape,
    as_row,
    literal,
)
from lcel.mypy.pipelines.rows import as_type, is_row
from lcel.mypy.syntax.checker import Checker
from lcel.mypy.syntax.redefinitions import plain

LONGEST_TYPE = 70


def label(step: Expression, *, taking: bool = False) -> str:
    """What to call a step. A pipe goes by its last step, or by its first when `taking` input."""
    match step:
        case nodes.OpExpr(op="|"):
            return label(step.left if taking else step.right, taking=taking)
        case nodes.TempNode():
            return "the step"
        case nodes.LambdaExpr():
            return "the lambda"
        case nodes.DictExpr():
            return "the dict step"
        case nodes.CallExpr(callee=nodes.NameExpr(name="RunnableLambda"), args=[function, *_]):
            return label(function)
    return f'"{code(step)}"'


def code(expr: Expression) -> str:
    """An expression, cut short."""
    match expr:
        case nodes.NameExpr():
            return plain(expr.name)
        case nodes.StrExpr():
            return "'...'"
        case nodes.OpExpr(op="|" | "+"):
            return f"{code(expr.left)} {expr.op} {code(expr.right)}"
        case nodes.AwaitExpr():
            return f"await {code(expr.expr)}"
        case nodes.IndexExpr(index=nodes.StrExpr(value=key)):
            return f"{code(expr.base)}['{key}']"
        case nodes.MemberExpr(expr=nodes.OpExpr(op="|" | "+") | nodes.AwaitExpr()):
            return f"({code(expr.expr)}).{expr.name}"
        case nodes.MemberExpr():
            return f"{code(expr.expr)}.{expr.name}"
        case nodes.CallExpr(args=[nodes.StrExpr(value=key)]) if key.isidentifier():
            return f"{code(expr.callee)}('{key}')"
        case nodes.CallExpr(args=[nodes.NameExpr(name=name)], arg_names=[None]):
            return f"{code(expr.callee)}({plain(name)})"
        case nodes.CallExpr():
            return f"{code(expr.callee)}({'...' if expr.args else ''})"
        case nodes.IndexExpr():
            return f"{code(expr.base)}[...]"
    return "(...)"


def describe(checker: Checker, shape: Shape) -> str:
    """A shape as a type would be written, with `{key: type}` for a row."""
    if isinstance(shape, RowOrValue):
        shape = shape.row
    if is_row(shape):
        shape = as_row(shape) or shape
    match shape:
        case Row(fields, optional, rest):
            shown = [f"{k}: {describe(checker, v)}" for k, v in fields.items() if k not in optional]
            if not shown:
                return "dict"
            if rest is not None:
                shown.append("...")
            return "{" + ", ".join(shown) + "}"
        case Answer(result):
            return describe(checker, result)
        case Each(item):
            return f"list[{describe(checker, item)}]"
        case Either(options):
            return " | ".join(dict.fromkeys(describe(checker, option) for option in options))
        case Both(parts):
            return " and ".join(describe(checker, each) for each in parts)
    return checker.text(shape if isinstance(shape, Type) else as_type(checker, shape))


def briefly(described: str) -> str:
    """Some of the libraries' types would fill several lines."""
    return shorten(described, LONGEST_TYPE, placeholder=" ...")


def explain(checker: Checker, step: str, source: str, mismatch: Mismatch) -> str:
    """Why `step` cannot take what `source` gives."""
    have, need, path, missing = mismatch
    if missing is not None:
        row = as_row(have)
        keys = row.fields if row else {}
        wanted = _place((*path, missing))
        is_json = '"' in missing or "\n" in missing  # An example in the template, and no variable.
        braces = "; for literal braces, write {{ and }}" if is_json else ""
        return f"{step} needs {wanted}, but {source} gives {lacking(missing, keys)}{braces}"
    if isinstance(need, MayNarrowTo) and (value := literal(have)):
        have = value
    wanted = describe(checker, need)
    given = describe(checker, have)
    place = f"{_place(path)} to be " if path else ""
    return f'{step} needs {place}"{wanted}", but {source} gives "{given}"'


def _place(path: tuple[str | None, ...]) -> str:
    return " in ".join(map(_part_named, reversed(path)))


def _part_named(key: str | None) -> str:
    return "each item" if key is None else f"key {dumps(key, ensure_ascii=False)}"
