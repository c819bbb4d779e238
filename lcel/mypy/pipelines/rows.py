"""Rows as the rest of the program sees them.

A row whose keys are all known is an anonymous TypedDict. Its fallback class is one that typeshed
declares and mypy never uses, so the plugin is free to make it a `dict[str, Any]` as well, which a
row is at run time. A row with further keys is a `dict[str, Any]` that remembers the known ones.
"""

from typing import TypeGuard

from mypy.nodes import IndexExpr, StrExpr, TypeInfo
from mypy.plugin import ClassDefContext, MethodContext
from mypy.typeops import make_simplified_union
from mypy.types import Instance, Type, TypedDictType, UninhabitedType, get_proper_type

from lcel.mypy.algebra.shapes import ANY, Each, Either, MayNarrowTo, Row, Shape, as_row
from lcel.mypy.syntax.checker import Checker
from lcel.mypy.syntax.private import promotions

ROW_CLASS = "typing_extensions._TypedDict"
CLASSES = (ROW_CLASS, "builtins.dict", "builtins.str", "typing.Mapping")
KNOWN_KEYS = "lcel known keys"


def promote_rows(ctx: ClassDefContext) -> None:
    """Make every row a `dict[str, Any]`, as soon as mypy has met all of `CLASSES`."""
    found = [ctx.api.lookup_fully_qualified_or_none(name) for name in CLASSES]
    match [symbol and symbol.node for symbol in found]:
        case [TypeInfo() as row, TypeInfo() as plain, TypeInfo() as key, TypeInfo() as mapping]:
            promotions(row)[:] = [Instance(plain, [Instance(key, []), ANY])]
            row.bases = [Instance(mapping, [Instance(key, []), ANY])]


def as_type(checker: Checker, shape: Shape) -> Type:
    """The nearest type to a shape. What is not known yet is `Any`."""
    match shape:
        case Row(fields, optional, rest):
            items = {key: as_type(checker, value) for key, value in fields.items()}
            row = TypedDictType(items, {*items} - {*optional}, set(), checker.named(ROW_CLASS))
            if rest is None:
                return row
            plain = plain_dict(checker)
            return plain.copy_with_extra_attr(KNOWN_KEYS, row) if items else plain
        case Each(item):
            return checker.named("builtins.list", as_type(checker, item))
        case Either(options):
            return make_simplified_union([as_type(checker, option) for option in options])
        case MayNarrowTo(value):
            return value
        case Instance(last_known_value=None) | TypedDictType():
            return shape
        case Instance():
            return shape.copy_modified(last_known_value=None)
    return shape if isinstance(shape, Type) and not isinstance(shape, UninhabitedType) else ANY


def opened(shape: Shape) -> Shape:
    """The shape, with rows that may have further keys, and so are plain dicts to mypy."""
    match as_row(shape) if is_row(shape) else shape:
        case Row(fields):
            return Row({key: opened(value) for key, value in fields.items()}, rest=ANY)
        case Each(item):
            return Each(opened(item))
        case Either(options):
            return Either(tuple(map(opened, options)))
    return shape


def plain_dict(checker: Checker) -> Instance:
    return checker.named("builtins.dict", checker.named("builtins.str"), ANY)


def is_row(value: Shape) -> TypeGuard[TypedDictType]:
    """Whether the plugin made this TypedDict."""
    return isinstance(value, TypedDictType) and value.fallback.type.fullname == ROW_CLASS


def read_known_key(ctx: MethodContext) -> Type:
    """`row["key"]`, where the row has further keys."""
    read = ctx.context
    if not _known(ctx.type) or not isinstance(read, IndexExpr):
        return ctx.default_return_type
    checker = Checker(ctx.api)
    held = [_known(ctx.type)]
    # A variable has the type of its first value, whichever it holds now.
    assigned = checker.bindings.of(read.base)
    if len(assigned) > 1:
        values = [checker.resolve(read.base)]
        if values == [read.base]:  # It may hold any of them.
            values = [each.value for each in assigned]
        held = [_known(checker.recorded(value) or ANY) for value in values]
    key = read.index.value if isinstance(read.index, StrExpr) else None
    found = [known[key] for known in held if key in known]
    return found[0] if found and found.count(found[0]) == len(held) else ctx.default_return_type


def _known(row: Type) -> dict[str, Type]:
    row = get_proper_type(row)
    attrs = row.extra_attrs.attrs if isinstance(row, Instance) and row.extra_attrs else {}
    known = get_proper_type(attrs.get(KNOWN_KEYS))
    return known.items if isinstance(known, TypedDictType) else {}


def untyped_values(ctx: MethodContext) -> Type:
    """`row.items()`, `row.values()` and `row | {...}` hold `Any`, and not `object`."""
    result = get_proper_type(ctx.default_return_type)
    if not isinstance(result, Instance):
        return result
    return result.copy_modified(args=[result.args[0], ANY])
