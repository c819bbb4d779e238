"""Copying and comparing a state's values, of which nothing may be assumed."""

from __future__ import annotations

from collections import deque
from copy import copy
from typing import Any, Final

from lcel.llm.messages import is_message

ATOMS: Final = frozenset({str, int, float, bool, type(None)})


def detached(value: Any, *, records: bool, copies: dict[int, Any] | None = None) -> Any:
    """`value` with copies of its containers, and with `records`, of its dataclasses and models.

    Anything else is shared: it may be a client, or be too large to copy.
    """
    if type(value) in ATOMS or is_message(value):
        return value
    copies = {} if copies is None else copies
    if id(value) in copies:
        return copies[id(value)]
    is_record = hasattr(value, "__dataclass_fields__") or hasattr(type(value), "model_fields")
    is_record = records and is_record and not isinstance(value, type)
    if not (is_record or isinstance(value, list | dict | set | deque | bytearray)):
        return value
    twin = copies[id(value)] = copy(value)
    parts = getattr(twin, "__dict__", {}) if is_record else twin
    if isinstance(parts, dict | list):
        for key, part in [*(parts.items() if isinstance(parts, dict) else enumerate(parts))]:
            own = detached(part, records=records, copies=copies)
            if own is not part:
                parts[key] = own
    return twin


def own_copy(value: Any) -> Any:
    """One that a reducer may change in place, whatever its class."""
    twin = detached(value, records=True)
    if twin is not value or is_message(value):
        return twin
    try:
        twin = copy(value)
    except TypeError:
        return value
    if twin is not value and hasattr(twin, "__dict__"):
        vars(twin).update(detached(vars(twin), records=True))
    return twin


def is_same(a: object, b: object) -> bool:
    if a is b:
        return True
    try:
        return type(a) is type(b) and (a == b) is True
    except (ValueError, RuntimeError):  # They hold arrays, whose `==` gives no plain answer.
        return False


def added(old: object, new: object) -> list[Any] | None:
    """If `new` is the list `old` with more items at its end, those."""
    if isinstance(old, list) and isinstance(new, list) and is_same(new[: len(old)], old[:]):
        return new[len(old) :]
    return None
