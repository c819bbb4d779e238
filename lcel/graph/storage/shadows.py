"""The state as it was last saved, so that a superstep encodes only what has changed.

A node may change a value in place. To see that, each value has a *shadow*: a copy of all that can
change in it, which `==` compares with it far quicker than it could be encoded again.
"""

from __future__ import annotations

from collections import Counter, OrderedDict
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from itertools import count
from typing import Any, Final
from uuid import UUID

from lcel.graph.model.copies import ATOMS, is_same
from lcel.graph.storage.encoding import MAX_NESTING, MESSAGES, Codec, Json
from lcel.graph.storage.patches import unshared

_IMMUTABLE: Final = frozenset(
    {*ATOMS, *MESSAGES, bytes, date, datetime, time, timedelta, Decimal, UUID}
)


class Shadow:
    """That of one key's value, with its encoding."""

    def __init__(self, value: Any, stored: Json) -> None:
        self.stored: Json = stored
        self._value = value
        self._items: list[Any] = []
        self._copies: list[Any] = []
        self._sure = 0
        """How many items at the start have no part whose changes would go unseen."""
        self._add(self._parts(value))

    @staticmethod
    def _parts(value: Any) -> list[Any]:
        """A list grows item by item. Anything else counts as one item."""
        return value if type(value) is list else [value]

    def _add(self, items: list[Any]) -> None:
        caster = _Caster()
        for item in items:
            self._copies.append(caster.copy(item, 0))
            self._sure += caster.is_sure
        self._items += items

    def has_changed(self) -> bool:
        """Whether the value has, in place."""
        return not is_same(self._copies, self._parts(self._value))

    @property
    def is_blind(self) -> bool:
        """Whether it cannot see into some object in the value, such as one of a plain class."""
        return self._sure < len(self._copies)

    def stands_for(self, value: Any) -> bool:
        """Whether `value` has just the items that were stored, and none of them can change."""
        items = self._parts(value)
        if value is not self._value or not len(items) == len(self._copies) == self._sure:
            return False
        return next(unshared(self._copies, items), None) is None

    def follow(self, value: Any, is_written: bool, codec: Codec, where: str) -> Json:
        """Become the shadow of the key's next value, and give the encoding of that."""
        if value is self._value and not is_written and not self.has_changed():
            return self.stored
        items = self._parts(value)
        is_a_list_still = items is value and type(self._value) is list
        kept = self._unchanged(items) if is_a_list_still else 0
        added = codec.encode(items[kept:] if items is value else value, where)
        self.stored = self.stored[:kept] + added if kept else added
        self._value, self._sure = value, kept
        del self._items[kept:], self._copies[kept:]
        self._add(items[kept:])
        return self.stored

    def _unchanged(self, items: list[Any]) -> int:
        kept = min(self._sure, next(unshared(self._items, items), len(items)))
        if is_same(self._copies[:kept], items[:kept]):
            return kept
        return next(n for n in count() if not is_same([self._copies[n]], [items[n]]))


class _Caster:
    """Copies containers and records. All else is shared, and so always equal."""

    is_sure = True
    """Whether all that it has shared so far is immutable."""

    def __init__(self) -> None:
        self._seen: dict[int, object] = {}

    def copy(self, value: Any, depth: int) -> object:
        kind: Any = type(value)
        if kind in _IMMUTABLE or isinstance(value, Enum) or id(value) in self._seen:
            return value
        self._seen[id(value)] = value  # It must stay alive, or its id could be used again.
        if depth < MAX_NESTING:
            # A subclass with an `==` of its own might never equal its copy.
            if kind.__eq__ is dict.__eq__ or kind in (Counter, OrderedDict):
                return {key: self.copy(part, depth + 1) for key, part in value.items()}
            if kind.__eq__ is list.__eq__:
                return [self.copy(part, depth + 1) for part in value]
            if kind.__eq__ is tuple.__eq__:
                return tuple(self.copy(part, depth + 1) for part in value)
            if kind in (set, frozenset):
                return set(value)
            if hasattr(kind, "__dataclass_fields__") or hasattr(kind, "model_construct"):
                return _Record(value, self.copy(_attributes(value), depth + 1))
        self.is_sure = False
        return value


class _Record:
    """A dataclass or a model. Its own `==` may leave attributes out."""

    __slots__ = ("_attributes", "_record")

    def __init__(self, record: object, attributes: object) -> None:
        self._record, self._attributes = record, attributes

    def __eq__(self, other: object) -> bool:
        return other is self._record and self._attributes == _attributes(other)


_attributes: Final = object.__getstate__
