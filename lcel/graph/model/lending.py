"""Telling a number or a text that a node hands back from an equal one that it writes.

In `{**state, "steps": 1}` the 1 is a write even if the state has a 1 there, and Python has only one
object for both. So a copy of the state gets a *twin* of each value that a reducer adds up: an equal
object that exists nowhere else.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import Any


class State(dict[str, Any]):
    """The state as a node or a router sees it."""

    __slots__ = ("reader",)
    reader: str

    def __missing__(self, key: str) -> Any:
        raise KeyError(
            f"{self.reader} reads the key {key!r}, which nothing has written yet: the state has "
            f"{list(self)}. Give it in the input, write it earlier, or use state.get({key!r})."
        )


class LendingState(State):
    """One whose copies get twins for `totals`. To read a key gives the value itself."""

    __slots__ = ("_copying", "_unwritten", "twins")

    def __init__(self, state: State, totals: Collection[str]) -> None:
        super().__init__(state)
        self.reader: str = state.reader
        self._unwritten = {key: state[key] for key in totals if key in state}
        self._copying: set[str] = set()
        self.twins: dict[str, object] = {}

    def is_handed_back(self, key: str, value: object, update: object) -> bool:
        lent = self._unwritten if update is self else self.twins
        return key in lent and lent[key] is value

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
        return self.twins.setdefault(key, _twin(value))

    def __setitem__(self, key: str, value: object) -> None:
        self._unwritten.pop(key, None)
        self._copying.discard(key)
        super().__setitem__(key, value)

    def update(self, *others: Any, **more: Any) -> None:
        for key, value in dict(*others, **more).items():
            self[key] = value

    def __ior__(self, other: Any) -> LendingState:  # type: ignore[override,misc]
        self.update(other)
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, ([*self.items()],)


def with_twins(state: Any, totals: Collection[str]) -> tuple[Any, dict[str, object]]:
    """An instance of a state class does not tell when it is copied, so it has twins at once."""
    twins = {}
    for key in totals:
        value = getattr(state, key, None)
        twin = _twin(value)
        if twin is not value:
            twins[key] = twin
    if hasattr(state, "_fields"):  # A `NamedTuple`.
        return state._replace(**twins), twins
    for key, twin in twins.items():
        object.__setattr__(state, key, twin)
    return state, twins


class _Number(int):
    def __reduce__(self) -> tuple[Any, ...]:
        return int, (int(self),)


class _Letter(str):
    def __reduce__(self) -> tuple[Any, ...]:
        return str, (str(self),)


def _twin(value: Any) -> object:
    """Python shares small numbers and single letters, so only those need a class of their own."""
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
