"""Writing to a thread in which some tasks have finished, while others of their superstep wait.

The state does not have their writes yet, but a snapshot shows them. So an edit must go on top of
those, and must not drop them along with their tasks.
"""

from __future__ import annotations

from collections.abc import Container, Sequence
from typing import NamedTuple

from lcel.graph.engine.revisions import revised
from lcel.graph.engine.spec import GraphSpec
from lcel.graph.model.commands import Overwrite
from lcel.graph.model.copies import added
from lcel.graph.model.state import Keys, TaskResult
from lcel.graph.model.superstep import Checkpoint, Task


class Edit(NamedTuple):
    checkpoint: Checkpoint
    results: Sequence[TaskResult]
    """All that has been written to its values."""


def edited(spec: GraphSpec, checkpoint: Checkpoint, update: TaskResult) -> Edit:
    """`checkpoint` after `update`. Any writes that would later undo it are made first."""
    before = _caught_up(spec.keys, checkpoint, _contested(spec.keys, checkpoint, update))
    spec.check(before.checkpoint.values, [update])
    values = spec.keys.merged(before.checkpoint.values, [update])
    after = before.checkpoint._replace(values=values)
    return Edit(revised(checkpoint, after), [*before.results, update])


def replanned(keys: Keys, edit: Edit, tasks: Sequence[Task]) -> Edit:
    """`edit` with other tasks. One that has finished and is not among them leaves its writes."""
    checkpoint, kept = edit.checkpoint, {task.id for task in tasks}
    dropped = [result for id, result in checkpoint.early_results().items() if id not in kept]
    values = keys.merged(checkpoint.values, dropped)
    notes = {id: note for id, note in checkpoint.notes.items() if id in kept}
    checkpoint = checkpoint._replace(values=values, tasks=tasks, notes=notes)
    return Edit(checkpoint, [*edit.results, *dropped])


def _contested(keys: Keys, checkpoint: Checkpoint, update: TaskResult) -> set[str]:
    """The keys that `update` changes. To append to a list gets in the way of no other write."""
    if not update.writes or not checkpoint.early_results():
        return set()
    shown = checkpoint.values_so_far(keys)
    after = keys.merged(shown, [update])
    contested = set()
    for key, value in update.writes:
        is_reduced = keys[key].reducer is not None and type(value) is not Overwrite
        if not is_reduced or added(shown.get(key), after[key]) is None:
            contested.add(key)
    return contested


def _caught_up(keys: Keys, checkpoint: Checkpoint, names: Container[str]) -> Edit:
    """Move what finished tasks have written to some keys from their results into the state."""
    moved, notes = [], dict(checkpoint.notes)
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
