"""Rows as the rest of the program sees them.

A row whose keys are all known is an anonymous TypedDict. Its fallback class is one that typeshed
declares and mypy never uses, so the plugin is free to make it a `dict[str, Any]` as well, which a
row is at run time. A row with further keys is a `dict[str, Any]` that remembers the known ones.
"""

from typing import TypeGuard

from mypy.nodes import StrExpr, TypeInfo
from mypy.plugin import ClassDefContext, MethodContext
from mypy.typeops import make_simplified_union
from mypy.types import Instance, Type, TypedDictType, UninhabitedType, get_proper_type

from lcel.mypy.host import Host
from lcel.mypy.shapes import ANY, Each, Either, Roughly, Row, Shape, as_row

ROW_CLASS = "typing_extensions._TypedDict"
CLASSES = (ROW_CLASS, "builtins.dict", "builtins.str", "typing.Mapping")
KNOWN_KEYS = "lcel known keys"


def promote_rows(ctx: ClassDefContext) -> None:
    """Make every row a `dict[str, Any]`, as soon as mypy has met all of `CLASSES`."""
    found = [ctx.api.lookup_fully_qualified_or_none(name) for name in CLASSES]
    match [symbol and symbol.node for symbol in found]:
        case [TypeInfo() as row, TypeInfo() as plain, TypeInfo() as key, TypeInfo() as mapping]:
            row._promote = [Instance(plain, [Instance(key, []), ANY])]
            row.bases = [Instance(mapping, [Instance(key, []), ANY])]


def as_type(host: Host, shape: Shape) -> Type:
    """The nearest type to a shape. What is not known yet is `Any`."""
    match shape:
        case Row(fields, optional, rest):
            items = {key: as_type(host, value) for key, value in fields.items()}
            row = TypedDictType(items, {*items} - {*optional}, set(), host.named(ROW_CLASS))
            if rest is None:
                return row
            plain = plain_dict(host)
            return plain.copy_with_extra_attr(KNOWN_KEYS, row) if items else plain
        case Each(item):
            return host.named("builtins.list", as_type(host, item))
        case Either(options):
            return make_simplified_union([as_type(host, option) for option in options])
        case Roughly(value):
            return value
        case Instance(last_known_value=None) | TypedDictType():
            return shape
        case Instance():
            return shape.copy_modified(last_known_value=None)
    return shape if isinstance(shape, Type) and not isinstance(shape, UninhabitedType) else ANY


def opened(shape: Shape, *, remember: bool) -> Shape:
    """The shape with plain dicts for its rows, which may `remember` the types of known keys."""
    match as_row(shape) if is_row(shape) else shape:
        case Row(fields):
            known = {key: opened(value, remember=True) for key, value in fields.items()}
            return Row(known if remember else {}, rest=ANY)
        case Each(item):
            return Each(opened(item, remember=remember))
        case Either(options):
            return Either(tuple(opened(option, remember=remember) for option in options))
    return shape


def plain_dict(host: Host) -> Instance:
    return host.named("builtins.dict", host.named("builtins.str"), ANY)


def is_row(value: Shape) -> TypeGuard[TypedDictType]:
    """Whether the plugin made this TypedDict."""
    return isinstance(value, TypedDictType) and value.fallback.type.fullname == ROW_CLASS


def read_known_key(ctx: MethodContext) -> Type:
    """`row["key"]`, where the row has further keys."""
    if isinstance(ctx.type, Instance) and ctx.type.extra_attrs:
        match get_proper_type(ctx.type.extra_attrs.attrs.get(KNOWN_KEYS)), ctx.args:
            case TypedDictType() as known, [[StrExpr() as key]] if key.value in known.items:
                return known.items[key.value]
    return ctx.default_return_type


def untyped_values(ctx: MethodContext) -> Type:
    """`row.items()`, `row.values()` and `row | {...}` hold `Any`, where a TypedDict has `object`."""
    result = get_proper_type(ctx.default_return_type)
    return (
        result.copy_modified(args=[result.args[0], ANY]) if isinstance(result, Instance) else result
    )
