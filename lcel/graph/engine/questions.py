"""The id of a question. It begins with a hash of its turn, and ends with one of its value.

So an answer reaches neither a question that has changed, nor another that comes to take its turn.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, Final

from lcel.base.places import Line
from lcel.graph.storage.fingerprints import likeness

_TURN: Final = 24
"""How many of an id's 32 digits are its turn's."""


class Asked:
    """The questions that earlier runs have asked in a superstep."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self._by_turn: dict[str, dict[str, str]] = {}
        for id, value in values.items():
            self._by_turn.setdefault(id[:_TURN], {})[id] = likeness(value)

    def at(self, turn: str) -> Mapping[str, str]:
        """The mark of each that had this turn, by its id."""
        return self._by_turn.get(turn[:_TURN], {})


class Question:
    """One that is being asked. `hash_of` gives the hash of a turn."""

    def __init__(self, value: object, asked: Asked, hash_of: Callable[[Line, int], str]) -> None:
        self._value = value
        self._asked = asked
        self._hash_of = hash_of

    @cached_property
    def _mark(self) -> str:
        return likeness(self._value)

    def mark(self) -> str:
        return self._mark

    def earlier_at(self, line: Line, number: int) -> Mapping[str, str]:
        return self._asked.at(self._hash_of(line, number))

    def recall(self, line: Line, number: int) -> str | None:
        """What was asked at a turn. If it has changed between runs, this value counts first."""
        marks = self.earlier_at(line, number).values()
        return self.mark() if self.mark() in marks else next(iter(marks), None)

    def id_at(self, line: Line, number: int) -> str:
        turn = self._hash_of(line, number)
        for id, mark in self._asked.at(turn).items():  # An id of format 1 has no value in it.
            if mark == self.mark():
                return id
        return turn[:_TURN] + self.mark()[_TURN:]
