"""Whether an item's value matches the `filter` of a search."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping
from decimal import InvalidOperation
from typing import Any, Final

_TESTS: Final[dict[str, Callable[[Any, Any], Any]]] = {
    "$eq": operator.eq,
    "$ne": operator.ne,
    "$gt": operator.gt,
    "$gte": operator.ge,
    "$lt": operator.lt,
    "$lte": operator.le,
}


def check_filter(wanted: object) -> None:
    """Refuse an unknown test, also where no item would come as far as that."""
    if not isinstance(wanted, Mapping):
        return
    for key, each in wanted.items():
        if not str(key).startswith("$"):
            check_filter(each)
        elif key not in _TESTS:
            raise ValueError(f"A filter has the test {key!r}. Use one of {list(_TESTS)}.")


def matches(value: object, wanted: object) -> bool:
    if not isinstance(wanted, Mapping):
        return value == wanted
    if not wanted:
        return isinstance(value, dict)
    return all(_meets(value, key, each) for key, each in wanted.items())


def _under(value: dict[str, Any], key: str) -> object:
    """A key that the dict lacks may be a path with dots, such as "author.town"."""
    first, dot, rest = str(key).partition(".")
    inner = value.get(first)
    if key not in value and dot and isinstance(inner, dict):
        return _under(inner, rest)
    return value.get(key)


def _meets(value: object, key: str, wanted: object) -> bool:
    if key not in _TESTS:
        return isinstance(value, dict) and matches(_under(value, key), wanted)
    try:
        return bool(_TESTS[key](value, wanted))
    except (TypeError, InvalidOperation):  # The key is missing, or holds another type or a NaN.
        return False
