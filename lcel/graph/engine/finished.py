"""Writing to a thread in which some tasks have finished, while others of their superstep wait.

The state does not have their writes yet, but a snapshot shows them. So an edit must go on top of
those, and must not drop them along with their tasks.
"""

from __future__ import annotations

from collections.abc import Container, Sequence
from typing import NamedTuple

from lcel.graph.engine.revisions import with_revision
from lcel.graph.engine.spec import GraphSpec
from lcel.graph.model.commands import Overwrite
from lcel.graph.model.copies import added, is_same
from lcel.graph.model.schemas import Values
from lcel.graph.model.state import Keys, TaskResult
from lcel.graph.model.superstep import Checkpoint, Task


class Edit(NamedTuple):
    checkpoint: Checkpoint
    results: Sequence[TaskResult]
    """All that has been written to its values."""


def edited(spec: GraphSpec, checkpoint: Checkpoint, update: TaskResult) -> Edit:
    """`checkpoint` after `update`. Any writes that would later undo it are made first."""
    before = _with_writes_moved(spec.keys, checkpoint, _contested(spec.keys, checkpoint, update))
    spec.check(before.checkpoint.values, [update])
    values = spec.keys.merged(before.checkpoint.values, [update])
    after = before.checkpoint._replace(values=values)
    return Edit(with_revision(checkpoint, after), [*before.results, update])


def replanned(keys: Keys, edit: Edit, tasks: Sequence[Task]) -> Edit:
    """`edit` with other tasks. One that has finished and is not among them leaves its writes."""
    checkpoint = edit.checkpoint
    kept = {task.id for task in tasks}
    dropped = [result for id, result in checkpoint.early_results().items() if id not in kept]
    values = keys.merged(checkpoint.values, dropped)
    notes = {id: note for id, note in checkpoint.notes.items() if id in kept}
    checkpoint = checkpoint._replace(values=values, tasks=tasks, notes=notes)
    return Edit(checkpoint, [*edit.results, *dropped])


def _contested(keys: Keys, checkpoint: Checkpoint, update: TaskResult) -> set[str]:
    """The keys in which the write of a finished task would undo `update`, if it came after it.

    Any other write stays with its task, where the routers that chose that task do not see it.
    """
    if not update.writes or not checkpoint.early_results():
        return set()
    shown = checkpoint.values_so_far(keys)
    meant = keys.merged(shown, [update])
    if_first = _with_the_update_first(keys, checkpoint, update)
    contested = set()
    for key, value in update.writes:
        if keys[key].reducer is None or type(value) is Overwrite:
            contested.add(key)
            continue
        only_appends = added(shown.get(key), meant[key]) is not None
        is_the_same_either_way = key in if_first and is_same(if_first[key], meant[key])
        if not (only_appends or is_the_same_either_way):
            contested.add(key)
    return contested


def _with_the_update_first(keys: Keys, checkpoint: Checkpoint, update: TaskResult) -> Values:
    """The state if the finished tasks were to write after `update`, or nothing if they cannot."""
    try:
        values = keys.merged(checkpoint.values, [update])
        return checkpoint._replace(values=values).values_so_far(keys)
    except Exception:  # Such as for the removal of a message that one of them has written.
        return {}


def _with_writes_moved(keys: Keys, checkpoint: Checkpoint, names: Container[str]) -> Edit:
    """Move what finished tasks have written to some keys from their results into the state."""
    moved = []
    notes = dict(checkpoint.notes)
    for id, result in checkpoint.early_results().items():
        now = [(key, value) for key, value in result.writes if key in names]
        later = [(key, value) for key, value in result.writes if key not in names]
        if now:
            moved.append(TaskResult(result.node, now))
            notes[id] = notes[id]._replace(result=result._replace(writes=later))
    if not moved:
        return Edit(checkpoint, ())
    values = keys.merged(checkpoint.values, moved)
    return Edit(checkpoint._replace(values=values, notes=notes), moved)
