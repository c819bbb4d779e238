"""Dicts and lists that refuse an edit, for the insides of messages and of steps.

Handing out a copy would not do: an edit to that would be lost without a word.
"""

from __future__ import annotations

from copy import deepcopy
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

K = TypeVar("K")
V = TypeVar("V")


def _refuse(self: object, *args: object, **kwargs: object) -> NoReturn:
    raise TypeError(
        "This is a part of a message or of a step, which cannot be changed. Change a "
        "copy.deepcopy of it, and give that to message.model_copy(update=...) or to a new step."
    )


class ReadOnlyDict(dict[K, V]):
    """Any copy of it is a plain dict."""

    __slots__ = ()

    if not TYPE_CHECKING:  # They keep the signatures of the base class.
        __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __copy__(self) -> dict[K, V]:
        return dict(self)

    def __deepcopy__(self, memo: dict[int, object]) -> dict[K, V]:
        return deepcopy(dict(self), memo)

    def __reduce__(self) -> tuple[object, ...]:
        # By default pickle would fill it item by item, which it refuses.
        return type(self), (dict(self),)


class ReadOnlyList(list[V]):
    """Any copy of it is a plain list."""

    __slots__ = ()

    if not TYPE_CHECKING:  # They keep the signatures of the base class.
        __setitem__ = __delitem__ = __iadd__ = __imul__ = append = extend = _refuse
        insert = remove = pop = clear = sort = reverse = _refuse

    def __copy__(self) -> list[V]:
        return list(self)

    def __deepcopy__(self, memo: dict[int, object]) -> list[V]:
        return deepcopy(list(self), memo)

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (list(self),)


def frozen(value: Any) -> Any:
    """A copy of `value`, in which each plain dict and list is read-only, however deep."""
    if type(value) is dict:
        return ReadOnlyDict(zip(value, map(frozen, value.values())))
    if type(value) is list:
        return ReadOnlyList(map(frozen, value))
    return value


def thawed(value: Any) -> Any:
    """The inverse of `frozen`."""
    if type(value) is ReadOnlyDict:
        return dict(zip(value, map(thawed, value.values())))
    if type(value) is ReadOnlyList:
        return list(map(thawed, value))
    return value
