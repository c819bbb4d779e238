"""Knowing a node's questions and subgraph calls again, when it runs once more after a pause.

A call takes the turn that an earlier run took at its place with the same value. Failing that, it
takes the next turn there that no edit has outdated, so a subgraph's input may have the time of day
in it. But a *stray*, which comes from `asyncio.gather` or from the user's own thread, is next only
by chance. It goes by its value.

The second `interrupt("Pay 5?")` in input 1 of a node's `batch` has the *place* `(1,)`. The
questions at that place make a *line*, on which it takes the *turn* 1, counting from 0. Its *mark*
is a hash of "Pay 5?". The thread or task that it comes from is its *strand*.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from threading import RLock
from typing import Final, NamedTuple, TypeAlias

from lcel.base.config import PLACE, Scope
from lcel.base.places import Line, Place, ToolPlace, Turn
from lcel.concurrency.strands import current_strand
from lcel.graph.engine.seats import Seat, seats_between
from lcel.graph.engine.stacks import is_in_the_tool_itself

_FORMAT_1_GAP: Final = 32
"""Format 1 counted calls side by side in order of time, and did not record each of them."""

Recall: TypeAlias = Callable[[Line, int], str | None]
"""The mark of the value with which an earlier run has taken a turn, if one has."""


class Caller(NamedTuple):
    place: Place
    strand: object
    seats: tuple[Seat, ...] = ()
    """A stray's, if it comes from tasks of asyncio's."""


class Past(NamedTuple):
    """What earlier runs of a task have left. `is_format_1` if the thread began in that."""

    recall: Recall
    is_format_1: bool
    is_outdated: Callable[[Line, int], bool] = lambda line, number: False
    """Whether a turn was about something that has been edited away. A question's id shows that."""


class Turns:
    """The turns that one attempt at a task has taken."""

    confusion: RuntimeError | None = None
    """Set once two calls cannot be told apart. That is harmless until the task runs again."""

    def __init__(self, place: Place, node: str, strand: object) -> None:
        self._place = place
        self._node = node
        self._strand = strand
        self.lock: RLock = RLock()

    def caller(self, scope: Scope) -> Caller:
        place: Place = scope.get(PLACE, self._place)
        if place.turns is not self._place.turns:  # The config was kept from another task.
            place = self._place
        if self._strand is None:
            return Caller(place, None)
        strand = current_strand()
        if strand is self._strand or is_in_the_tool_itself():
            return Caller(place, self._strand)
        return Caller(place, strand, seats_between(strand, self._strand))

    def take(
        self, kind: str, caller: Caller, get_mark: Callable[[], str], past: Past | None
    ) -> Turn:
        """On a first run there is no `past`, and mostly no need to make a mark."""
        by_order = caller.place.line(kind)
        with self.lock:
            if past is None and not self._is_a_stray(caller):
                return self.next_on(by_order, caller)
            by_value = by_order._replace(mark=get_mark())
            if past is None:
                return self.next_on(by_value, caller)
            return self._take_again(by_order, by_value, caller, past)

    def _take_again(self, by_order: Line, by_value: Line, caller: Caller, past: Past) -> Turn:
        place = caller.place
        was_a_stray = past.recall(by_value, next(place.free(by_value))) is not None
        if was_a_stray:
            return self.next_on(by_value, caller)
        if with_this_value := next(_recalled(place, by_value, past), None):
            return place.take(*with_this_value, caller.strand)
        # No earlier call had this value.
        if self._is_a_stray(caller):
            return self.next_on(by_value, caller)
        numbers = (n for n in place.free(by_order) if not past.is_outdated(by_order, n))
        return place.take(by_order, next(numbers), caller.strand)

    def _is_a_stray(self, caller: Caller) -> bool:
        return caller.strand is not self._strand

    def next_on(self, line: Line, caller: Caller) -> Turn:
        """Take a line's first free turn, and note any `confusion` with another strand's there."""
        place, strand, _ = caller
        with self.lock:
            first = next(iter(place.turns.get(line, {}).values()), None)
            order_is_enough = not line.mark and line.kind != "remembering subgraph"
            if first is not None and first.strand is not strand and not order_is_enough:
                self.confusion = RuntimeError(
                    f"Node {self._node!r} has two calls of a {line.kind} that only their order in "
                    "time tells apart, as they come from asyncio.gather or from threads of its "
                    "own. Make them with batch, abatch or a RunnableParallel."
                )
            return place.take(line, next(place.free(line)), strand)


def _recalled(place: Place, wanted: Line, past: Past) -> Iterator[tuple[Line, int]]:
    """The free turns that were taken in order, and with the value that `wanted` is marked with."""
    lines = [wanted._replace(mark="")]
    if past.is_format_1:  # Format 1 knew a tool call by its index, or had no places at all.
        indices = tuple(map(_index, place.path))
        lines += [place._replace(path=indices).line(wanted.kind), Line(wanted.kind, ())]
    for line in dict.fromkeys(lines):
        for number in place.free(line):
            mark = past.recall(line, number)
            if mark == wanted.mark:
                yield line, number
            if mark is None and not (past.is_format_1 and number < _FORMAT_1_GAP):
                break


def _index(step: int | ToolPlace) -> int:
    return step.position if isinstance(step, ToolPlace) else step


def spelled(line: Line, number: int) -> tuple[int | str, ...]:
    """A turn, as it stands in a question's id and in a subgraph's namespace."""
    parts: list[int | str] = [number]
    for step in line.path:
        parts.append(step.call if isinstance(step, ToolPlace) else step)
    if line.mark:
        parts.append(line.mark)
    return tuple(parts)
