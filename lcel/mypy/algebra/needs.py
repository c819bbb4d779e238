"""Whether a value will do for a step, and what that asks of the pipeline's input.

This is subtyping as the runtime sees it. Steps only read what they are given, so dicts and lists
are compared covariantly, key by key, and a spare key does no harm. A need that falls on the
unknown input is recorded instead of judged: that is all of backward inference.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from mypy.subtypes import is_subtype
from mypy.types import (
    Instance,
    LiteralType,
    TupleType,
    Type,
    TypedDictType,
    get_proper_type,
)

from lcel.mypy.algebra.names import is_ours, library_base, library_instance, library_name
from lcel.mypy.algebra.shapes import (
    ANY,
    Answer,
    Both,
    Each,
    Either,
    Input,
    MayNarrowTo,
    Row,
    RowOrValue,
    Shape,
    arguments,
    as_row,
    either,
    is_unknown,
    literal,
    literal_text,
    members,
    part,
)

LISTS = ("builtins.list", "builtins.set", "typing.Sequence", "typing.Collection", "typing.Iterable")
DICTS = ("builtins.dict", "typing.Mapping", "typing.MutableMapping")
SCALARS = ("builtins.str", "builtins.bytes", "builtins.int", "builtins.float")


class Mismatch(NamedTuple):
    """`have` is not `need`, or lacks the key `missing`, at `path` in the value."""

    have: Shape
    need: Shape
    path: tuple[str | None, ...] = ()
    missing: str | None = None

    def under(self, key: str | None) -> "Mismatch":
        return self._replace(path=(key, *self.path))


def first(found: Iterable[Mismatch | None]) -> Mismatch | None:
    return next(filter(None, found), None)


class Needs:
    """What a pipeline asks of its input so far. `as_type` gives the nearest type to a shape."""

    def __init__(self, as_type: Callable[[Shape], Type]) -> None:
        self.as_type = as_type
        self.found: list[Shape] = []

    def require(self, have: Shape, need: Shape) -> Mismatch | None:
        """The first reason why `have` will not do for `need`."""
        return _Comparison(self).compare(have, need)

    def record(self, where: Input, need: Shape) -> None:
        for key in reversed(where.path):
            need = Each(need) if key is None else Row({key: need})
        if need not in self.found:
            self.found.append(need)


class _Comparison:
    def __init__(self, needs: Needs) -> None:
        self.needs = needs
        # Types may be recursive, so a pair that is already being compared is taken to fit.
        self.assumed: list[tuple[Shape, Shape]] = []

    def compare(self, have: Shape, need: Shape) -> Mismatch | None:
        # `Any | None` comes of `.get` on a dict of unknown values, whose key may well be there.
        if (have, need) in self.assumed or (isinstance(have, Type) and ANY in members(have)):
            return None
        self.assumed.append((have, need))
        options = members(need)
        if isinstance(need, MayNarrowTo):
            found = [self._one(member, need) for member in members(have)]
            mismatch = found[0] if all(found) else None
        else:
            mismatch = first(self._any(member, options) for member in members(have))
        self.assumed.pop()
        if mismatch and not mismatch.path and not mismatch.missing:
            return Mismatch(have, need)
        return mismatch

    def _any(self, have: Shape, options: list[Shape]) -> Mismatch | None:
        if is_unknown(have) or any(map(is_unknown, options)):
            return None
        if len(options) == 1:
            return self._one(have, options[0])
        if isinstance(have, Input):
            self.needs.record(have, Either(tuple(options)))
            return None
        outer = self.needs
        asked = []
        failures = []
        for option in options:
            self.needs = Needs(outer.as_type)
            if mismatch := self._one(have, option):
                failures.append(mismatch)
            else:
                asked.append(Both(tuple(self.needs.found)))
        self.needs = outer
        if not asked:
            return max(failures, key=lambda failure: bool(failure.missing or failure.path))
        if all(need.parts for need in asked):
            outer.record(Input(), either(asked))
        return None

    def _one(self, have: Shape, need: Shape) -> Mismatch | None:
        if is_unknown(have):
            return None
        if isinstance(need, Both):
            return first(self.compare(have, each) for each in need.parts)
        if isinstance(have, Answer):
            return self.compare(have.message, need) and self.compare(have.result, need)
        if isinstance(have, Input):
            self.needs.record(have, need)
            return None
        match need:
            case MayNarrowTo(wanted) if is_text_enum(have) and any(
                map(literal_text, members(wanted))
            ):
                return None  # mypy does not know which text a member stands for.
            case MayNarrowTo(wanted):
                narrower = literal(have) is None and any(
                    self._fits(option, have) or is_twin(option, have) for option in members(wanted)
                )
                return None if narrower else self.compare(have, wanted)
            case RowOrValue(row) if not as_row(have):
                required = [row.fields[key] for key in row.fields if key not in row.optional]
                return self.compare(have, required[0]) if required else None
            case RowOrValue(row):
                return self._row(have, row)
            case Row() | TypedDictType():
                return self._row(have, need)
            case Each(item):
                return self._items(have, item, need, "typing.Iterable")
        return self._type(have, need)

    def _row(self, have: Shape, need: Shape) -> Mismatch | None:
        row = as_row(have)
        wanted = as_row(need)
        if row is None or wanted is None:
            return None if isinstance(need, Row) and _has_keys(have) else Mismatch(have, need)
        for key, value in wanted.fields.items():
            optional = key in wanted.optional
            if key in row.fields:
                mismatch = self.compare(row.fields[key], value)
            elif isinstance(row.rest, Input):
                self.needs.record(row.rest, Row({key: value}, (key,) if optional else ()))
                continue
            elif optional:
                continue
            elif row.rest is None:
                return Mismatch(have, need, missing=key)
            else:
                mismatch = self.compare(part(row.rest, key), value)
            if mismatch:
                return mismatch.under(key)
        return None

    def _items(self, have: Shape, item: Shape, need: Shape, kind: str) -> Mismatch | None:
        if not isinstance(have, Each) and arguments(have, kind) is None:
            return Mismatch(have, need)
        mismatch = self.compare(part(have, None), item)
        if mismatch and (mismatch.missing or mismatch.path):
            return mismatch.under(None)
        return mismatch

    def _type(self, have: Shape, need: Shape) -> Mismatch | None:
        kind = need.type.fullname if isinstance(need, Instance) else ""
        if kind in DICTS and isinstance(need, Instance):
            return self._values(have, need)
        if not isinstance(have, Each) and (self._fits(have, need) or is_twin(have, need)):
            return None
        if kind in LISTS and isinstance(need, Instance) and not as_row(have):
            return self._items(have, need.args[0], need, kind)
        if (
            isinstance(have, TupleType)
            and isinstance(need, TupleType)
            and _is_plain_pair(have, need)
        ):
            mismatch = first(map(self.compare, have.items, need.items))
            return mismatch and Mismatch(have, need)
        return None if self._fits(have, need) else Mismatch(have, need)

    def _values(self, have: Shape, need: Instance) -> Mismatch | None:
        row = as_row(have)
        if row is None:
            return Mismatch(have, need)
        for key, value in row.fields.items():
            if mismatch := self.compare(value, need.args[1]):
                return mismatch.under(key)
        if isinstance(row.rest, Input):
            self.needs.record(row.rest, Row({}))
        elif declared := arguments(have, "typing.Mapping"):
            mismatch = first(map(self.compare, declared, need.args))
            return mismatch and Mismatch(have, need)
        return None

    def _fits(self, have: Shape, need: Shape) -> bool:
        return is_subtype(literal(have) or self.needs.as_type(have), self.needs.as_type(need))


def is_text_enum(value: Shape) -> bool:
    kind = value.fallback if isinstance(value, LiteralType) else value
    return isinstance(kind, Instance) and kind.type.is_enum and kind.type.has_base("builtins.str")


def _has_keys(value: Shape) -> bool:
    """Whether a value that is no dict may still answer to `value["key"]`."""
    if not isinstance(value, Instance) or library_instance(value, "BaseMessage"):
        return False
    return value.type.get("__getitem__") is not None and not value.type.has_base("typing.Sequence")


def is_twin(have: Shape, need: Shape) -> bool:
    """Whether `have` is what the other library calls `need`: each takes the other's messages."""
    if not isinstance(have, Instance) or not isinstance(need, Instance):
        return False
    name = library_name(need.type.fullname)
    crosses = is_ours(have.type) != is_ours(need.type)
    return crosses and name is not None and library_base(have.type, name) is not None


def _is_plain_pair(have: TupleType, need: TupleType) -> bool:
    return (
        need.partial_fallback.type.fullname == "builtins.tuple" and have.length() == need.length()
    )


def contradiction(earlier: Iterable[Shape], need: Shape) -> Shape | None:
    """An earlier need that no input can meet together with `need`, such as `str` beside `int`."""
    kind = _kind(need)
    return next((other for other in earlier if kind and _kind(other) not in (None, kind)), None)


def _kind(need: Shape) -> str | None:
    """Which one of the built-in kinds of value the need asks for. No value is of two."""
    if isinstance(need, Type):
        need = get_proper_type(need)
    name = need.type.fullname if isinstance(need, Instance) else None
    if isinstance(need, TypedDictType) or name == "builtins.dict":
        return "builtins.dict"
    if isinstance(need, Row):
        return "builtins.dict"
    if name == "builtins.float":
        return "builtins.int"
    return name if name in (*SCALARS, "builtins.list") else None
