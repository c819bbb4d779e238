"""Where a call stands among those that run side by side, whichever of them comes first in time.

A graph's node runs again after a pause, and each of its questions and subgraphs must then be known
again. So the node's scope has a place, and batches and parallels give each call one of its own.
"""

from __future__ import annotations

from collections.abc import Callable
from itertools import count
from typing import Final, NamedTuple, TypeAlias

from lcel.base.config import PLACE, Scope, set_current_scope, without_run_identity

Path: TypeAlias = tuple[int, ...]
tick: Final[Callable[[], int]] = count(1).__next__


class Turn:
    """One question, or one call of a subgraph. `taken_at` is 0 once no retry may take it back."""

    def __init__(self, path: Path, line: Path, number: int) -> None:
        self.path, self.line, self.number, self.taken_at = path, line, number, tick()


class Place(NamedTuple):
    """`path` has the index of each input and branch on the way. A whole node shares `turns`."""

    turns: dict[tuple[str, Path], list[Turn]]
    path: Path = ()

    def take(self, kind: str) -> Turn:
        """The next turn here. A first input or branch just carries on its caller's line."""
        line = self.path
        while line[-1:] == (0,):
            line = line[:-1]
        taken = self.turns.setdefault((kind, line), [])
        taken.append(turn := Turn(self.path, line, len(taken)))
        return turn


def beside(scope: Scope, index: int) -> Scope:
    """The scope of one of several calls that run side by side."""
    if (place := scope.get(PLACE)) is None:
        return scope
    return {**scope, PLACE: Place(place.turns, (*place.path, index))}


def entered(scope: Scope, index: int) -> Scope:
    """`beside`, for a call with a context of its own, in which the user's code then finds it."""
    if PLACE in scope:
        set_current_scope(without_run_identity(scope := beside(scope, index)))
    return scope


def rewind(scope: Scope, since: int) -> Scope:
    """Take back the turns of a failed attempt, so that the next attempt gets the same ones."""
    if (place := scope.get(PLACE)) is not None:
        depth = len(place.path)
        for taken in [*place.turns.values()]:
            while taken and taken[-1].taken_at > since and taken[-1].path[:depth] == place.path:
                taken.pop()
    return scope
