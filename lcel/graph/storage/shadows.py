"""The state as it was last saved, so that a superstep encodes only what has changed.

A node may change a value in place. To see that, each value has a *shadow*: a copy of all that can
change in it, which `==` compares with it far quicker than it could be encoded again.
"""

from __future__ import annotations

from collections import Counter, OrderedDict
from collections.abc import Callable, Container
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from itertools import count
from typing import Any, Final
from uuid import UUID

from lcel.graph.model.copies import ATOMS, is_same
from lcel.graph.model.schemas import Values
from lcel.graph.storage.encoding import MAX_NESTING, MESSAGES, Codec, Json
from lcel.graph.storage.fingerprints import outline
from lcel.graph.storage.patches import is_identical, unshared

_IMMUTABLE: Final = frozenset(
    {*ATOMS, *MESSAGES, bytes, date, datetime, time, timedelta, Decimal, UUID}
)


_KEEPING_NOTHING: Final = Codec(keep=lambda value: None)
"""For an encoding that is only compared, and must leave no copy in an `InMemorySaver`."""


def is_immutable(value: object) -> bool:
    return type(value) in _IMMUTABLE or isinstance(value, Enum)


class Shadows:
    """The shadows of a state, by key."""

    def __init__(self, codec: Codec) -> None:
        self._codec = codec
        self._by_key: dict[str, Shadow] = {}

    def watch(self, values: Values, stored: Json) -> None:
        self._by_key = {key: Shadow(value, stored[key]) for key, value in values.items()}

    def follow(self, values: Values, written: Container[str]) -> Json:
        """Become the shadows of the next state, and give the encoding of that."""
        stored = {}
        for key, value in values.items():
            if key not in self._by_key:
                self._by_key[key] = Shadow(None, None)
            shadow = self._by_key[key]
            stored[key] = shadow.follow(value, key in written, self._codec, f"The key {key!r}")
        return stored

    def may_have_changed(self) -> bool:
        """It encodes nothing, so it may be asked while nodes are running."""
        return any(shadow.may_have_changed() for shadow in self._by_key.values())

    def changed(self, values: Values, is_suspect: Callable[[Shadow], bool]) -> list[str]:
        """The keys whose values are no longer what was stored.

        To be sure takes encoding a value again, so that is done only if its shadow `is_suspect`.
        """
        suspects = [key for key, shadow in self._by_key.items() if is_suspect(shadow)]
        changed = [key for key in suspects if key in values and self._differs(key, values[key])]
        for key in changed:
            del self._by_key[key]  # No part of its encoding may be used again.
        return changed

    def _differs(self, key: str, value: object) -> bool:
        stored = self._by_key[key].stored
        if is_identical(_KEEPING_NOTHING.encode(value, f"The key {key!r}"), stored):
            return False
        # An object that is kept in memory, or was stored in format 1, is encoded otherwise.
        return outline(value) != outline(self._codec.decode(stored))


class Watch:
    """Tells whether some objects have changed in place, while other threads may be at them."""

    def __init__(self, objects: list[object]) -> None:
        self._objects = objects
        self._shadow = Shadow(objects, None)
        self._outline = outline(objects) if self._shadow.is_blind() else None

    def has_changed(self) -> bool:
        if self._shadow.has_changed():
            return True
        try:
            return self._outline is not None and outline(self._objects) != self._outline
        except RuntimeError:  # A dict has changed its size while it was being read.
            return True


class Shadow:
    """The shadow of one key's value, with its encoding."""

    def __init__(self, value: Any, stored: Json) -> None:
        self.stored: Json = stored
        self._value = value
        self._items: list[Any] = []
        self._copies: list[Any] = []
        """The objects in the value, and a copy of each as it was stored."""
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

    def is_blind(self) -> bool:
        """Whether it cannot see into some object in the value, such as one of a plain class."""
        return self._sure < len(self._copies)

    def may_have_changed(self) -> bool:
        return self.is_blind() or self.has_changed()

    def can_change(self) -> bool:
        """Whether the value has more than the immutable items that were stored.

        If so, it may have changed in a way that `==` misses, such as from 1 to `True`.
        """
        items = self._parts(self._value)
        if not len(items) == len(self._copies) == self._sure:
            return True
        return next(unshared(self._copies, items), None) is not None

    def follow(self, value: Any, is_written: bool, codec: Codec, where: str) -> Json:
        """Become the shadow of the key's next value, and give the encoding of that."""
        if value is self._value and not is_written and not self.has_changed():
            return self.stored
        items = self._parts(value)
        is_a_list_still = type(value) is list and type(self._value) is list
        kept = self._unchanged(items) if is_a_list_still else 0
        if kept:  # A long chat has grown by a message, and only that is encoded.
            self.stored = self.stored[:kept] + codec.encode(items[kept:], where)
        else:
            self.stored = codec.encode(value, where)
        self._value = value
        self._sure = kept
        del self._items[kept:], self._copies[kept:]
        self._add(items[kept:])
        return self.stored

    def _unchanged(self, items: list[Any]) -> int:
        """How many items at the start are the same objects, and have not changed in place."""
        same_objects = next(unshared(self._items, items), len(items))
        kept = min(self._sure, same_objects)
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
        if is_immutable(value) or id(value) in self._seen:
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
        self._record = record
        self._attributes = attributes

    def __eq__(self, other: object) -> bool:
        return other is self._record and self._attributes == _attributes(other)


_attributes: Final = object.__getstate__
