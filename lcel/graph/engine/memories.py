"""Finding the thread of a subgraph with `checkpointer=True`, which remembers its earlier calls.

Each call brings another input, so only its place can tell which memory is its own.
"""

from __future__ import annotations

from itertools import count
from urllib.parse import quote

from lcel.base.places import Line, ToolPlace, Turn
from lcel.graph.engine.subgraphs import SubgraphCall, numbered
from lcel.graph.engine.thread_state import ThreadState
from lcel.graph.engine.turns import Caller, Turns


def memory_for(call: SubgraphCall, turns: Turns, caller: Caller) -> tuple[ThreadState, Turn]:
    around, task = call.around, call.task
    _require_a_lasting_caller(around, task.node)
    turn = turns.next_on(caller.place.line("remembering subgraph"), caller)
    if turns.confusion is not None:
        raise turns.confusion
    label = numbered(task.node, turn.number, *map(_lasting, turn.line.path))
    if not around.is_format_1 or around.saver is None:
        return around.inside(task, call.spec, label), turn
    with turns.lock:
        thread = around.inside(task, call.spec, _label_in_format_1(call, label, turn, caller))
    thread.metadata["place"] = label
    return thread, turn


def _require_a_lasting_caller(around: ThreadState, node: str) -> None:
    """A memory is kept under its caller's. A thread of format 1 must still be able to go on."""
    is_passing = around.path and not around.spec.remembers
    if is_passing and around.saver is not None and not around.is_format_1:
        raise ValueError(
            f"The node {node!r} calls a subgraph with checkpointer=True, but is "
            "itself in a subgraph without that, so the memory would be lost after each call. "
            "Compile both with checkpointer=True, or neither."
        )


def _lasting(step: int | ToolPlace) -> int | str:
    return quote(step.tool) if isinstance(step, ToolPlace) else step


def _label_in_format_1(call: SubgraphCall, label: str, turn: Turn, caller: Caller) -> str:
    """Format 1 numbered the memories of a node by time. Each now goes to one place for good."""
    around, task = call.around, call.task
    readers, latest = {}, {}
    for number in count():
        reader = around.reader_inside(numbered(task.node, number))
        if (position := reader.lineage.latest()) is None:
            break
        readers[number], latest[number] = reader, reader.metadata(position)
    taken = Line("memory of format 1", ())
    free = [n for n in latest if "place" not in latest[n]]
    free = [n for n in free if n not in caller.place.turns.get(taken, ())]
    paused = [n for n in free if latest[n]["caller"] == around.name_of(task)]
    # Best is one that this place has taken before, then one that it paused in, then its number.
    choices = [n for n in latest if latest[n].get("place") == label]
    choices += [n for n in paused if call.mark_in(readers[n]) == call.mark()]
    choices += [n for n in free if n == _number_in_order(turn, len(latest))]
    if choices:
        caller.place.take(taken, choices[0], caller.strand)
        return numbered(task.node, choices[0])
    is_anothers = not turn.line.path and turn.number in latest
    return f"{label}:new" if is_anothers else label


def _number_in_order(turn: Turn, memories: int) -> int:
    """The number that format 1 gave a call, if all came in the order of their places."""
    number = turn.number
    for each in turn.line.path:
        # Other tools of the same message may have called no subgraph.
        number += min(each.position, memories - 1) if isinstance(each, ToolPlace) else each
    return number
