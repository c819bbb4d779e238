"""Finding the thread of a subgraph that a node calls, also when the node runs again."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

from lcel.base.places import Line, Turn
from lcel.graph.engine.revisions import only_adds, own_part
from lcel.graph.engine.spec import GraphSpec
from lcel.graph.engine.thread_state import ThreadState, label_of
from lcel.graph.engine.turns import Caller, Past, Turns, spelled
from lcel.graph.model.schemas import Values
from lcel.graph.model.superstep import Task
from lcel.graph.storage.fingerprints import likeness
from lcel.graph.storage.reading import NamespaceReader


class SubgraphCall(NamedTuple):
    """A call of the graph `spec` on `input`, by `task` of the thread `around`."""

    spec: GraphSpec
    input: object
    around: ThreadState
    task: Task
    edited_state: Values | None
    """The state as the task's node got it, if an edit has replaced something in it."""

    def thread(self, turns: Turns, caller: Caller) -> tuple[ThreadState, Turn]:
        around = self.around
        may_be_known = around.is_taken_up and around.saver is not None
        past = Past(self._recall, around.is_format_1, self._is_outdated) if may_be_known else None
        mark = partial(self._mark_in_a_task, caller) if caller.seats else self.mark
        turn = turns.take("subgraph", caller, mark, past)
        return around.inside(self.task, self.spec, self._label(turn.line, turn.number)), turn

    def mark(self) -> str:
        return _mark(self.spec, self.input)

    def mark_in(self, reader: NamespaceReader) -> str | None:
        """The mark of the last call which `reader` has."""
        latest = reader.lineage.latest()
        return None if latest is None else _mark(self.spec, reader.input_before(latest))

    def _label(self, line: Line, number: int) -> str:
        return numbered(label_of(self.spec, self.task), *spelled(line, number))

    def _recall(self, line: Line, number: int) -> str | None:
        return self.mark_in(self.around.reader_inside(self._label(line, number)))

    def _mark_in_a_task(self, caller: Caller) -> str:
        """If no earlier call had this input, it is the one that had this seat.

        So a subgraph under `gather` goes on after a pause, though its input has the time in it.
        """
        around = self.around
        place = caller.place
        mark = self.mark()
        seats = [*map(tuple, caller.seats)]
        seat = place.line("seat")._replace(mark=f"{seats} {_mark(self.spec, None)}")
        turn = place.take(seat, next(place.free(seat)), caller.strand)
        id = around.id_for(self.task, *spelled(seat, turn.number))
        earlier: str | None = around.checkpoint.calls.get(id)
        if earlier == mark:
            return mark
        if earlier is not None and around.saver is not None:
            line = place.line("subgraph")
            is_known = self._recall(line._replace(mark=mark), 0) is not None
            former = line._replace(mark=earlier)
            # The call that had this seat may have moved, and have gone on from its new one.
            has_moved = bool(place.turns.get(former))
            if not is_known and not has_moved and not self._is_outdated(former, 0):
                return earlier
        around.save_call(id, mark)  # The seat is new, or a known call has moved to it.
        return mark

    def _is_outdated(self, line: Line, number: int) -> bool:
        """Whether an edit has come since the call at that turn, and this is another call.

        What the subgraph shares with the state does not count. It goes on, and the edit stays.
        """
        if self.edited_state is None:
            return False
        reader = self.around.reader_inside(self._label(line, number))
        latest = reader.lineage.latest()
        if latest is None:
            return False
        if reader.metadata(latest).get("revision", 0) == self.around.checkpoint.revision:
            return False
        before = reader.input_before(latest)
        now = self.input
        if not isinstance(before, dict) or not isinstance(now, dict):  # One is a `Command`.
            return False
        shared = now.keys() - own_part(now, self.edited_state).keys()
        return not only_adds({key: before[key] for key in before.keys() - shared}, now)


def _mark(spec: GraphSpec, input: object) -> str:
    """Different graphs often get the same input."""
    return likeness([spec.name, spec.sources(), input])


def numbered(label: str, *turn: int | str) -> str:
    """The first call goes by the bare label."""
    return label if turn == (0,) else ":".join(map(str, (label, *turn)))
