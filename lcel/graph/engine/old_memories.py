"""The memories of subgraphs with `checkpointer=True`, in a thread that was begun in format 1.

That format numbered the memories of a node by time. Each now goes to one place for good.
"""

from __future__ import annotations

from itertools import count

from lcel.base.places import Line, ToolPlace, Turn
from lcel.graph.engine.subgraphs import SubgraphCall, numbered
from lcel.graph.engine.turns import Caller


def label_in_format_1(call: SubgraphCall, label: str, turn: Turn, caller: Caller) -> str:
    """The label of the memory for a call, which in a newer thread would be `label`."""
    around = call.around
    task = call.task
    readers = {}
    metadata = {}
    for number in count():
        reader = around.reader_inside(numbered(task.node, number))
        if (position := reader.lineage.latest()) is None:
            break
        readers[number] = reader
        metadata[number] = reader.metadata(position)
    taken = Line("memory of format 1", ())
    unclaimed = [n for n in metadata if "place" not in metadata[n]]
    unclaimed = [n for n in unclaimed if n not in caller.place.turns.get(taken, ())]
    paused = [n for n in unclaimed if metadata[n]["caller"] == around.name_of(task)]
    # Best is one that this place has taken before, then one that it paused in, then its number.
    choices = [n for n in metadata if metadata[n].get("place") == label]
    choices += [n for n in paused if call.mark_in(readers[n]) == call.mark()]
    choices += [n for n in unclaimed if n == _number_in_order(turn, len(metadata))]
    if choices:
        caller.place.take(taken, choices[0], caller.strand)
        return numbered(task.node, choices[0])
    label_is_taken = not turn.line.path and turn.number in metadata
    return f"{label}:new" if label_is_taken else label


def _number_in_order(turn: Turn, memories: int) -> int:
    """The number that format 1 gave a call, if all came in the order of their places."""
    number = turn.number
    for each in turn.line.path:
        if isinstance(each, ToolPlace):
            # Other tools of the same message may have called no subgraph.
            number += min(each.position, memories - 1)
        else:
            number += each
    return number
