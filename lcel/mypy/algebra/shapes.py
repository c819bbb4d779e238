"""What flows between steps, and what a step asks for.

A shape is a mypy type, or one of the few things that a type cannot say: a value that is a part of
the pipeline's still unknown input, a dict of which only some keys are known, and three kinds of
requirement. Everything here is a pure function.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple, TypeAlias

from mypy.maptype import map_instance_to_supertype
from mypy.types import (
    AnyType,
    Instance,
    LiteralType,
    ProperType,
    TupleType,
    Type,
    TypedDictType,
    TypeOfAny,
    TypeVarType,
    UninhabitedType,
    UnionType,
    get_proper_type,
)

from lcel.mypy.algebra.names import library_instance

ANY = AnyType(TypeOfAny.special_form)


class Input(NamedTuple):
    """The pipeline's input, or what lies under `path` in it: a key, or None for a list's item."""

    path: tuple[str | None, ...] = ()


class Row(NamedTuple):
    """A dict with these keys. `rest` is the dict it extends, if that has keys of its own."""

    fields: Mapping[str, Shape]
    optional: tuple[str, ...] = ()
    rest: Shape | None = None


class Each(NamedTuple):
    """A list."""

    item: Shape


class Either(NamedTuple):
    """A union."""

    options: tuple[Shape, ...]


class Both(NamedTuple):
    """A need that is met when all its parts are."""

    parts: tuple[Shape, ...]


class MayNarrowTo(NamedTuple):
    """A need for which a wider type will do as well: the value may yet be of this one."""

    type: Type


class RowOrValue(NamedTuple):
    """The need of a template with one variable: the row, or else that variable's value."""

    row: Row


class Answer(NamedTuple):
    """What a tool gives for the unknown input: its `result`, or to a tool call a `message`."""

    result: Shape
    message: Shape


Shape: TypeAlias = Type | Input | Row | Each | Either | Answer | Both | MayNarrowTo | RowOrValue


def either(options: Iterable[Shape]) -> Shape:
    """The union of the options, each once. A step that only raises adds nothing to it."""
    found: list[Shape] = []
    for option in options:
        for member in members(option):
            if member not in found and not isinstance(member, UninhabitedType):
                found.append(member)
    if not found:
        return UninhabitedType()
    return found[0] if len(found) == 1 else Either(tuple(found))


def members(shape: Shape) -> list[Shape]:
    """The alternatives of a union, or else the shape alone. Type aliases are resolved."""
    if isinstance(shape, Type):
        shape = get_proper_type(shape)
    match shape:
        case Either(options):
            return [member for option in options for member in members(option)]
        case UnionType():
            return [member for item in shape.items for member in members(item)]
    return [shape]


def is_unknown(shape: Shape) -> bool:
    """Whether nothing can be held against the value. `object` is mypy's join of unlike values.

    A type variable stands for a class that only the caller knows.
    """
    if isinstance(shape, Instance):
        return shape.type.fullname == "builtins.object" or shape.type.fallback_to_any
    return isinstance(shape, AnyType | UninhabitedType | TypeVarType)


def literal(shape: Shape) -> LiteralType | None:
    """The one value that the shape can have."""
    if isinstance(shape, Instance):
        return shape.last_known_value
    return shape if isinstance(shape, LiteralType) else None


def literal_text(shape: Shape) -> str | None:
    """The one string that the shape can be. Of an enum's member, mypy knows only the name."""
    known = literal(shape)
    if known is None or known.is_enum_literal():
        return None
    return known.value if isinstance(known.value, str) else None


def arguments(shape: Shape, base: str) -> tuple[Type, ...] | None:
    """The type arguments that the shape gives to the class `base`, if it descends from it."""
    if isinstance(shape, TypeVarType):
        shape = get_proper_type(shape.upper_bound)
    if isinstance(shape, TupleType) and shape.partial_fallback.type.has_base(base):
        return (UnionType.make_union(shape.items),)
    if isinstance(shape, Instance):
        for info in shape.type.mro:
            if info.fullname == base:
                return map_instance_to_supertype(shape, info).args
    return None


def as_row(shape: Shape) -> Row | None:
    """The shape as a row, if it is a dict of any kind. A message is never one."""
    if isinstance(shape, Row):
        return shape
    if isinstance(shape, TypeVarType):
        bound = as_row(get_proper_type(shape.upper_bound))
        # The real type may be any with the bound's keys, and more.
        return bound and bound._replace(rest=bound.rest or ANY)
    if isinstance(shape, TypedDictType):
        return Row(shape.items, tuple(key for key in shape.items if key not in shape.required_keys))
    if isinstance(shape, Instance) and not library_instance(shape, "BaseMessage"):
        return Row({}, rest=shape) if shape.type.has_base("typing.Mapping") else None
    return None


def part(shape: Shape, key: str | None) -> Shape:
    """What lies under a key of the shape, or for None in its items; `Any` if that is not known."""
    return either(_part(member, key) for member in members(shape))


def _part(shape: Shape, key: str | None) -> Shape:
    if isinstance(shape, Input):
        return Input((*shape.path, key))
    if key is None:
        return shape.item if isinstance(shape, Each) else _item(shape)
    if (row := as_row(shape)) and key in row.fields:
        return row.fields[key]
    if row and row.rest is not None and row.rest is not shape:
        return part(row.rest, key)
    return _value(shape)


def _item(shape: Shape) -> Shape:
    match arguments(shape, "typing.Iterable"):
        case [item] if not is_unknown(get_proper_type(item)):
            return item
    return ANY


def _value(shape: Shape) -> Shape:
    # In a dict of unlike values each key has its own type, which the annotation does not give.
    match arguments(shape, "typing.Mapping"):
        case [_, value] if not _is_mixed(get_proper_type(value)):
            return value
    return ANY


def _is_mixed(value: ProperType) -> bool:
    # mypy joins `str` and `list` into a protocol, such as `Sequence`.
    joined = isinstance(value, Instance) and value.type.fullname.startswith("typing.")
    return joined or is_unknown(value) or isinstance(value, UnionType)


def extend(base: Shape, fields: Mapping[str, Shape]) -> Shape:
    """The dict `base`, with these keys added or replaced."""

    def extended(member: Shape) -> Row:
        row = as_row(member) or Row({}, rest=member if isinstance(member, Input) else ANY)
        optional = tuple(key for key in row.optional if key not in fields)
        return Row({**row.fields, **fields}, optional, row.rest)

    return either(map(extended, members(base)))


def rewrite(shape: Shape, leaf: Callable[[Shape], Shape]) -> Shape:
    """The shape of a value, with `leaf` applied inside its rows, lists and unions."""
    match shape:
        case Row(fields, optional, rest):
            fields = {key: rewrite(value, leaf) for key, value in fields.items()}
            return Row(fields, optional) if rest is None else extend(rewrite(rest, leaf), fields)
        case Each(item):
            return Each(rewrite(item, leaf))
        case Either(options):
            return either(rewrite(option, leaf) for option in options)
    return leaf(shape)


def substitute(shape: Shape, value: Shape) -> Shape:
    """The shape, once the pipeline's input is known to be `value`."""

    def resolve(leaf: Shape) -> Shape:
        if isinstance(leaf, Answer) and value != Input():
            row = as_row(value)
            # A dict with `args` is a tool call, to which a tool answers with a message.
            return leaf.result if row and row.rest is None and "args" not in row.fields else ANY
        if not isinstance(leaf, Input):
            return leaf
        found = value
        for key in leaf.path:
            found = part(found, key)
        return found

    return rewrite(shape, resolve)


def depends_on_input(shape: Shape) -> bool:
    """Whether a part of the shape is still unknown input."""

    def forget_input(leaf: Shape) -> Shape:
        return ANY if isinstance(leaf, Input) else leaf

    return shape != rewrite(shape, forget_input)
