"""Where a call stands among those that run side by side, whichever of them comes first in time.

A graph's node runs again after a pause, and each of its questions and subgraphs must then be known
again. So the node's scope has a place, and batches and parallels give each call one of its own.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import count, filterfalse
from typing import Final, NamedTuple, TypeAlias

from lcel.base.config import PLACE, Scope, set_current_scope, without_run_identity


class ToolPlace(NamedTuple):
    """A tool call's place. An edit may move the call, so it does not go by its `position`."""

    call: str
    """Which call it is."""
    tool: str
    """Which tool it calls, for what lasts from one turn of a chat to the next."""
    position: int


Path: TypeAlias = tuple[int | ToolPlace, ...]
tick: Final[Callable[[], int]] = count(1).__next__
"""A clock that only orders things. A retry reads it to tell which turns an attempt has taken."""


class Line(NamedTuple):
    """Calls of one kind that follow each other at one place. With a `mark`, those of one value."""

    kind: str
    path: Path
    mark: str = ""


class Turn:
    """One call on a line. `taken_at` is 0 once no retry may take it back."""

    def __init__(self, path: Path, line: Line, number: int, strand: object) -> None:
        self.path: Path = path
        self.line: Line = line
        self.number: int = number
        self.strand: object = strand
        self.taken_at: int = tick()


class Place(NamedTuple):
    """`path` has the index of each input and branch on the way. A whole node shares `turns`."""

    turns: dict[Line, dict[int, Turn]]
    path: Path = ()

    def line(self, kind: str) -> Line:
        """A first input or branch just carries on its caller's line."""
        path = self.path
        while path[-1:] == (0,):
            path = path[:-1]
        return Line(kind, path)

    def free(self, line: Line) -> Iterator[int]:
        """The numbers on `line` that no call has taken."""
        return filterfalse(self.turns.get(line, {}).__contains__, count())

    def take(self, line: Line, number: int, strand: object) -> Turn:
        turn = Turn(self.path, line, number, strand)
        self.turns.setdefault(line, {})[number] = turn
        return turn


def beside(scope: Scope, index: int) -> Scope:
    """The scope of one of several calls that run side by side."""
    if (place := scope.get(PLACE)) is None:
        return scope
    return {**scope, PLACE: Place(place.turns, (*place.path, index))}


def entered(scope: Scope, index: int) -> Scope:
    """`beside`, for a call with a context of its own, in which the user's code then finds it."""
    if PLACE in scope:
        scope = beside(scope, index)
        set_current_scope(without_run_identity(scope))
    return scope


def rewind(scope: Scope, since: int) -> Scope:
    """Take back the turns of a failed attempt, so that the next attempt gets the same ones."""
    if (place := scope.get(PLACE)) is None:
        return scope
    depth = len(place.path)
    for taken in [*place.turns.values()]:  # Copies, since calls beside this one go on taking turns.
        for turn in [*taken.values()]:
            is_inside = turn.path[:depth] == place.path
            if is_inside and turn.taken_at > since:
                del taken[turn.number]
    return scope
