"""Writing to a thread in which some tasks have finished, while their superstep has not.

The state does not have their writes yet, but a snapshot shows them. So an edit must go on top of
those, and must not drop them along with their tasks. Results that clash are the exception: no
snapshot shows them, so they go when their superstep is given up.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Container, Sequence
from typing import NamedTuple

from lcel.graph.engine.revisions import with_revision
from lcel.graph.engine.spec import GraphSpec
from lcel.graph.model.commands import Overwrite
from lcel.graph.model.copies import added, is_same
from lcel.graph.model.schemas import Values
from lcel.graph.model.state import Keys, TaskResult
from lcel.graph.model.superstep import Checkpoint
from lcel.graph.storage.fingerprints import likeness


class Draft(NamedTuple):
    """A checkpoint that is not saved yet, and all that has been written to its values."""

    checkpoint: Checkpoint
    written: Sequence[TaskResult] = ()


def with_contested_writes(keys: Keys, checkpoint: Checkpoint, update: TaskResult) -> Draft:
    """Apply now each write of a finished task that would otherwise undo `update`.

    Any other write stays with its task, so that it is merged in the order of the tasks.
    """
    early = checkpoint.early_results(keys)
    if not early:
        return Draft(checkpoint)
    return _moved_to_the_state(keys, Draft(checkpoint), early, _contested(keys, checkpoint, update))


def edited(spec: GraphSpec, draft: Draft, update: TaskResult) -> Draft:
    """`draft` after `update`. Any write that would undo it must be in the state already."""
    before = draft.checkpoint
    spec.check(before.values, [update])
    after = before._replace(values=spec.keys.merged(before.values, [update]))
    return Draft(with_revision(before, after), [*draft.written, update])


def with_writes_of(keys: Keys, draft: Draft, task_ids: Container[str]) -> Draft:
    """Make all the writes of some tasks now, since they will have no part in the superstep."""
    return _moved_to_the_state(keys, draft, task_ids, only_keys=keys)


def _moved_to_the_state(
    keys: Keys, draft: Draft, task_ids: Container[str], only_keys: Container[str]
) -> Draft:
    """Move what some finished tasks have written to some keys from their results to the state."""
    checkpoint = draft.checkpoint
    moved = []
    notes = dict(checkpoint.notes)
    for id, result in checkpoint.early_results(keys).items():
        now = [(key, value) for key, value in result.writes if key in only_keys]
        later = [(key, value) for key, value in result.writes if key not in only_keys]
        if now and id in task_ids:
            moved.append(TaskResult(result.node, now))
            notes[id] = notes[id]._replace(result=result._replace(writes=later))
    if not moved:
        return draft
    values = keys.merged(checkpoint.values, moved)
    return Draft(checkpoint._replace(values=values, notes=notes), [*draft.written, *moved])


def _contested(keys: Keys, checkpoint: Checkpoint, update: TaskResult) -> set[str]:
    """The keys in which it matters that the finished tasks write before `update` does."""
    shown = checkpoint.values_so_far(keys)
    meant = keys.merged(shown, [update])
    if_first = _with_the_update_first(keys, checkpoint, update)
    contested = set()
    for key, value in update.writes:
        replaces = keys[key].reducer is None or type(value) is Overwrite
        may_go_first = key in if_first and _is_as_good(if_first[key], meant[key], shown.get(key))
        if replaces or not may_go_first:
            contested.add(key)
    return contested


def _is_as_good(if_first: object, meant: object, shown: object) -> bool:
    """Whether the value is the one that was meant, but for the place of what an edit appends.

    That may stand before what finished tasks append, as it does in LangGraph.
    """
    if is_same(if_first, meant):
        return True
    if not (isinstance(if_first, list) and isinstance(meant, list)):
        return False
    only_appends = added(shown, meant) is not None
    # It has other items if a finished task pops one, or replaces a chat by its summary.
    return only_appends and Counter(map(likeness, if_first)) == Counter(map(likeness, meant))


def _with_the_update_first(keys: Keys, checkpoint: Checkpoint, update: TaskResult) -> Values:
    """The state if the finished tasks were to write after `update`, or nothing if they cannot."""
    try:
        return keys.merged(keys.merged(checkpoint.values, [update]), checkpoint.results())
    except Exception:  # Such as for the removal of a message that one of them has written.
        return {}
