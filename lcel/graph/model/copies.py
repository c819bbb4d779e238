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
    if id(value) in copies:  # It occurs twice, or contains itself.
        return copies[id(value)]
    is_record = hasattr(value, "__dataclass_fields__") or hasattr(type(value), "model_fields")
    is_record = records and is_record and not isinstance(value, type)
    if not (is_record or isinstance(value, list | dict | set | deque | bytearray)):
        return value
    duplicate = copies[id(value)] = copy(value)
    parts = getattr(duplicate, "__dict__", {}) if is_record else duplicate
    for key, part in _entries(parts):
        own = detached(part, records=records, copies=copies)
        if own is not part:
            parts[key] = own
    return duplicate


def _entries(container: object) -> list[tuple[Any, Any]]:
    if isinstance(container, dict):
        return [*container.items()]
    if isinstance(container, list):
        return [*enumerate(container)]
    return []


def own_copy(value: Any) -> Any:
    """One that a reducer may change in place, whatever its class."""
    duplicate = detached(value, records=True)
    if duplicate is not value or is_message(value):
        return duplicate
    try:
        duplicate = copy(value)
    except TypeError:  # It cannot be copied, as a lock cannot.
        return value
    if duplicate is not value and hasattr(duplicate, "__dict__"):
        vars(duplicate).update(detached(vars(duplicate), records=True))
    return duplicate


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
