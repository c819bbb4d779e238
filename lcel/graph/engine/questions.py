"""The id of a question. It begins with a hash of its turn, and ends with one of its call site.

So a question that has the time of day in it keeps its answer, but another question that comes to
take its turn does not get that. Nor does one whose value has changed after an edit of the state.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, Final

from lcel.base.places import Line
from lcel.graph.engine.stacks import call_site
from lcel.graph.storage.fingerprints import likeness, outline

_TURN: Final = 24
"""How many of an id's 32 digits are its turn's."""


class Asked:
    """The questions that earlier runs have asked in a superstep."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self._by_turn: dict[str, dict[str, str]] = {}
        for id, value in values.items():
            self._by_turn.setdefault(id[:_TURN], {})[id] = likeness(value)

    def at(self, turn: str) -> Mapping[str, str]:
        """The likeness of each that had this turn, by its id."""
        return self._by_turn.get(turn[:_TURN], {})


class Question:
    """One that is being asked. `hash_of` gives the hash of a turn."""

    def __init__(self, value: object, asked: Asked, hash_of: Callable[[Line, int], str]) -> None:
        self._value, self._asked, self._hash_of = value, asked, hash_of

    @cached_property
    def _likeness(self) -> str:
        return likeness(self._value)

    def mark(self) -> str:
        return self._likeness

    def recall(self, line: Line, number: int) -> str | None:
        marks = self._asked.at(self._hash_of(line, number)).values()
        return self.mark() if self.mark() in marks else next(iter(marks), None)

    def id_at(self, line: Line, number: int, is_outdated: Callable[[str], bool]) -> str:
        turn = self._hash_of(line, number)
        earlier = self._asked.at(turn)
        for id, mark in earlier.items():
            if mark == self.mark():
                return id
        # Format 1 kept no call site.
        id = turn if turn in earlier else turn[:_TURN] + outline(call_site())[_TURN:]
        while is_outdated(id):
            id = turn[:_TURN] + outline(id)[_TURN:]
        return id
