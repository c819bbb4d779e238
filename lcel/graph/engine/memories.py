"""Finding the thread of a subgraph with `checkpointer=True`, which remembers its earlier calls.

Each call brings another input, so only its place can tell which memory is its own.
"""

from __future__ import annotations

from urllib.parse import quote

from lcel.base.places import ToolPlace, Turn
from lcel.graph.engine.old_memories import label_in_format_1
from lcel.graph.engine.subgraphs import SubgraphCall, numbered
from lcel.graph.engine.thread_state import ThreadState
from lcel.graph.engine.turns import Caller, Turns


def memory_for(call: SubgraphCall, turns: Turns, caller: Caller) -> tuple[ThreadState, Turn]:
    around = call.around
    task = call.task
    _require_a_lasting_caller(around, task.node)
    turn = turns.next_on(caller.place.line("remembering subgraph"), caller)
    if turns.confusion is not None:
        raise turns.confusion
    label = numbered(task.node, turn.number, *map(_lasting, turn.line.path))
    if not around.is_format_1 or around.saver is None:
        return around.inside(task, call.spec, label), turn
    with turns.lock:
        thread = around.inside(task, call.spec, label_in_format_1(call, label, turn, caller))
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
    """A tool call's id changes with each message, so its memory goes by the tool's name."""
    return quote(step.tool) if isinstance(step, ToolPlace) else step
