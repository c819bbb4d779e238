"""Finding the thread of a subgraph that a node calls."""

from __future__ import annotations

from functools import partial
from itertools import count
from urllib.parse import quote

from lcel.base.places import Line, ToolPlace, Turn
from lcel.graph.engine.revisions import only_adds, own_part
from lcel.graph.engine.spec import GraphSpec
from lcel.graph.engine.thread_state import ThreadState, label_of
from lcel.graph.engine.turns import Caller, Past, Turns, spelled
from lcel.graph.model.schemas import Values
from lcel.graph.model.superstep import Task
from lcel.graph.storage.fingerprints import likeness
from lcel.graph.storage.reading import Reader


class SubgraphCall:
    """A call of the graph `spec` on `input`, by `task` of the thread `around`.

    `revised` is the state as the task's node got it, if an edit has replaced something in it.
    """

    def __init__(
        self,
        spec: GraphSpec,
        input: object,
        around: ThreadState,
        task: Task,
        revised: Values | None,
    ) -> None:
        self._around, self._task, self._revised = around, task, revised
        self._spec, self._input = spec, input

    def thread(self, turns: Turns, caller: Caller) -> tuple[ThreadState, Turn]:
        around = self._around
        if self._spec.checkpointer is True:
            return self._remembering(turns, caller)
        may_be_known = around.is_taken_up and around.saver is not None
        past = Past(self._recall, around.is_former, self._is_outdated) if may_be_known else None
        mark = partial(self._mark_in_a_task, caller) if caller.seats else self._mark
        turn = turns.take("subgraph", caller, mark, past)
        return around.inside(self._task, self._spec, self._label(turn.line, turn.number)), turn

    def _label(self, line: Line, number: int) -> str:
        return _numbered(label_of(self._spec, self._task), *spelled(line, number))

    def _mark(self, input: object = ...) -> str:
        """Different graphs often get the same input."""
        given = self._input if input is ... else input
        return likeness([self._spec.name, self._spec.sources(), given])

    def _mark_in_a_task(self, caller: Caller) -> str:
        """If no earlier call had this input, it is the one that had this seat.

        So a subgraph under `gather` goes on after a pause, though its input has the time in it.
        """
        around, place, mark = self._around, caller.place, self._mark()
        seat = place.line("seat")._replace(mark=f"{[*map(tuple, caller.seats)]} {self._mark(None)}")
        turn = place.take(seat, next(place.free(seat)), caller.strand)
        id = around.id_for(self._task, *spelled(seat, turn.number))
        earlier: str | None = around.checkpoint.calls.get(id)
        if earlier == mark:
            return mark
        if earlier is not None and around.saver is not None:
            line = place.line("subgraph")
            is_known = self._recall(line._replace(mark=mark), 0) is not None
            if not is_known and not self._is_outdated(line._replace(mark=earlier), 0):
                return earlier
        around.keep_call(id, mark)  # The seat is new, or a known call has moved to it.
        return mark

    def _recall(self, line: Line, number: int) -> str | None:
        return self._mark_in(self._around.reader_inside(self._label(line, number)))

    def _mark_in(self, reader: Reader) -> str | None:
        latest = reader.lineage.latest()
        return None if latest is None else self._mark(reader.input_before(latest))

    def _is_outdated(self, line: Line, number: int) -> bool:
        """Whether an edit has come since the call at that turn, and this is another call.

        What the subgraph shares with the state does not count. It goes on, and the edit stays.
        """
        if self._revised is None:
            return False
        reader = self._around.reader_inside(self._label(line, number))
        latest = reader.lineage.latest()
        if latest is None:
            return False
        if reader.metadata(latest).get("revision", 0) == self._around.checkpoint.revision:
            return False
        before, now = reader.input_before(latest), self._input
        if not isinstance(before, dict) or not isinstance(now, dict):  # One is a `Command`.
            return False
        shared = now.keys() - own_part(now, self._revised).keys()
        return not only_adds({key: before[key] for key in before.keys() - shared}, now)

    # With `checkpointer=True`. Each call brings another input, so only its place can tell.

    def _remembering(self, turns: Turns, caller: Caller) -> tuple[ThreadState, Turn]:
        self._require_a_lasting_caller()
        turn = turns.next_on(caller.place.line("remembering subgraph"), caller)
        if turns.confusion is not None:
            raise turns.confusion
        label = _numbered(self._task.node, turn.number, *map(_lasting, turn.line.path))
        if not self._around.is_former or self._around.saver is None:
            return self._around.inside(self._task, self._spec, label), turn
        with turns.lock:
            former = self._former_label(label, turn, caller)
        thread = self._around.inside(self._task, self._spec, former)
        thread.metadata["place"] = label
        return thread, turn

    def _require_a_lasting_caller(self) -> None:
        """A memory is kept under its caller's. A thread of format 1 must still be able to go on."""
        around = self._around
        is_passing = around.path and around.spec.checkpointer is not True
        if is_passing and around.saver is not None and not around.is_former:
            raise ValueError(
                f"The node {self._task.node!r} calls a subgraph with checkpointer=True, but is "
                "itself in a subgraph without that, so the memory would be lost after each call. "
                "Compile both with checkpointer=True, or neither."
            )

    def _former_label(self, label: str, turn: Turn, caller: Caller) -> str:
        """Format 1 numbered the memories of a node by time. Each now goes to one place for good."""
        readers, latest = {}, {}
        for number in count():
            reader = self._around.reader_inside(_numbered(self._task.node, number))
            if (position := reader.lineage.latest()) is None:
                break
            readers[number], latest[number] = reader, reader.metadata(position)
        taken = Line("former memory", ())
        free = [n for n in latest if "place" not in latest[n]]
        free = [n for n in free if n not in caller.place.turns.get(taken, ())]
        paused = [n for n in free if latest[n]["caller"] == self._around.name_of(self._task)]
        # Best is one that this place has taken before, then one that it paused in, then its number.
        choices = [n for n in latest if latest[n].get("place") == label]
        choices += [n for n in paused if self._mark_in(readers[n]) == self._mark()]
        choices += [n for n in free if n == _number_in_order(turn, len(latest))]
        if choices:
            caller.place.take(taken, choices[0], caller.strand)
            return _numbered(self._task.node, choices[0])
        is_anothers = not turn.line.path and turn.number in latest
        return f"{label}:new" if is_anothers else label


def _lasting(step: int | ToolPlace) -> int | str:
    return quote(step.tool) if isinstance(step, ToolPlace) else step


def _number_in_order(turn: Turn, memories: int) -> int:
    """The number that format 1 gave a call, if all came in the order of their places."""
    number = turn.number
    for each in turn.line.path:
        # Other tools of the same message may have called no subgraph.
        number += min(each.position, memories - 1) if isinstance(each, ToolPlace) else each
    return number


def _numbered(label: str, *turn: int | str) -> str:
    """The first call goes by the bare label."""
    return label if turn == (0,) else ":".join(map(str, (label, *turn)))
