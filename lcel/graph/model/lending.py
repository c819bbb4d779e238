"""Telling a number or a text that a node hands back from an equal one that it writes.

In `{**state, "steps": 1}` the 1 is a write even if the state has a 1 there, and Python has only one
object for both. So a copy of the state gets a *twin* of each value that a reducer adds up: an equal
object that exists nowhere else.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import Any

from lcel.graph.model.schemas import State


class LendingState(State):
    """One whose copies get twins for `totals`. To read a key gives the value itself."""

    __slots__ = ("_copying", "_twins", "_unwritten")

    def __init__(self, state: State, totals: Collection[str], twins: dict[str, object]) -> None:
        super().__init__(state)
        self.reader: str = state.reader
        self._twins = twins
        self._unwritten = {key: state[key] for key in totals if key in state}
        """The totals as they were lent. One that the node has set since is a write."""
        self._copying: set[str] = set()
        """The keys that a copy has yet to read."""

    def __iter__(self) -> Iterator[str]:
        """With this overridden, Python copies a dict by `keys` and then `[]`."""
        return super().__iter__()

    def keys(self) -> Any:
        self._copying = set(self._unwritten)
        return super().keys()

    def __getitem__(self, key: str) -> Any:
        value = super().__getitem__(key)
        if key not in self._copying:
            return value
        self._copying.discard(key)
        if self._unwritten.get(key) is not value:
            return value
        return self._twins.setdefault(key, _twin(value))

    def __setitem__(self, key: str, value: object) -> None:
        self._unwritten.pop(key, None)
        self._copying.discard(key)
        super().__setitem__(key, value)

    # The methods of `dict` would go past `__setitem__`.

    def update(self, *others: Any, **more: Any) -> None:
        for key, value in dict(*others, **more).items():
            self[key] = value

    def __ior__(self, other: Any) -> LendingState:  # type: ignore[override,misc]
        self.update(other)
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, ([*self.items()],)


def lent(state: Any, totals: Collection[str], twins: dict[str, object]) -> Any:
    """`state` for a node. Each twin that the node gets hold of is put into `twins`."""
    if isinstance(state, State):
        return LendingState(state, totals, twins)
    # An instance of a state class does not tell when it is copied, so it has twins at once.
    for key in totals:
        value = getattr(state, key, None)
        twin = _twin(value)
        if twin is not value:
            twins[key] = twin
    if hasattr(state, "_fields"):  # A `NamedTuple`.
        return state._replace(**twins)
    for key, twin in twins.items():
        object.__setattr__(state, key, twin)
    return state


class _Number(int):
    def __reduce__(self) -> tuple[Any, ...]:
        return int, (int(self),)


class _Letter(str):
    def __reduce__(self) -> tuple[Any, ...]:
        return str, (str(self),)


def _twin(value: Any) -> object:
    """Python shares small numbers and single letters, so only those need a class of their own."""
    # The arithmetic makes a new object of the same value.
    if type(value) is int:
        return _Number(value) if abs(value) <= 1024 else value + 0
    if type(value) is str:
        return _Letter(value) if len(value) < 2 else value[:1] + value[1:]
    if type(value) is float:
        return value * 1.0
    return (*value,) if type(value) is tuple else value


TWINS = (_Number, _Letter)


def untwinned(value: Any) -> Any:
    if type(value) is _Number:
        return int(value)
    return str(value) if type(value) is _Letter else value
