"""What nodes change in the state in place, where no checkpoint is about to save it anyway.

A task must never count as done while its change is unsaved, or a crash would lose the change.
Nor may a change be saved while its task is not done, or running again would make it twice.
"""

from __future__ import annotations

from collections.abc import Sequence

from lcel.concurrency.effects import Program
from lcel.graph.engine.thread_state import ThreadState
from lcel.graph.model.commands import START, Send
from lcel.graph.model.state import TaskResult
from lcel.graph.model.superstep import Checkpoint, Task, TaskProgress
from lcel.graph.storage.encoding import StorageError
from lcel.graph.storage.reading import overwrites
from lcel.graph.storage.shadows import Shadow


class Finishers:
    """The tasks that finish while others of their superstep still run."""

    def __init__(self, thread: ThreadState) -> None:
        self._thread = thread
        self._finished: dict[str, TaskProgress] = {}
        self._held_back: dict[str, TaskProgress] = {}

    def add(self, task: Task, note: TaskProgress) -> None:
        """Save the task's result, unless something that it can reach has changed in place."""
        journal = self._thread.journal
        if journal is None:
            return
        self._finished[task.id] = note
        if isinstance(task.target, Send):
            # To look at the whole state for each of many would take quadratic time.
            is_suspect = journal.sharing.has_changed(task)
        else:
            is_suspect = journal.shadows.may_have_changed()
        if is_suspect:
            self._held_back[task.id] = note
        else:
            journal.amend({task.id: note})

    def caught_up(self) -> Program[None]:
        """Once all the tasks have stopped, save the results that were held back."""
        if self._finished:
            yield self._thread.wait(self._catch_up)

    def _catch_up(self) -> None:
        thread = self._thread
        assert thread.journal is not None
        finished, self._finished = self._finished, {}
        held_back, self._held_back = self._held_back, {}
        thread.note_in_memory(finished)
        if not held_back:
            return
        checkpoint = thread.checkpoint
        changed = _changed_in_place(thread)
        if not changed:
            thread.journal.amend(held_back)
        elif checkpoint.pending():
            again = [task.node for task in checkpoint.tasks if task.id in held_back]
            raise _unfinished_change(changed[0], again)
        else:
            _save_changes(thread, checkpoint, changed)


def settle(thread: ThreadState) -> None:
    """At a run's end or pause, save what has changed, so that it shows only what is stored."""
    if thread.journal is None or thread.saved is None:
        return
    changed = _changed_in_place(thread)
    if changed and thread.checkpoint.notes:
        raise _unfinished_change(changed[0])
    if changed:
        _save_changes(thread, thread.branched(), changed)
    thread.confirm()


def _changed_in_place(thread: ThreadState) -> list[str]:
    """Without the keys that a finished task replaces anyway."""
    assert thread.journal is not None
    checkpoint = thread.checkpoint
    keys = thread.spec.keys
    written = {key for result in checkpoint.results() for key, _ in result.writes}
    changed = thread.journal.shadows.changed(checkpoint.values, Shadow.can_change)
    return [key for key in changed if key not in written or keys[key].reducer is not None]


def _save_changes(thread: ThreadState, checkpoint: Checkpoint, changed: Sequence[str]) -> None:
    writes = overwrites(checkpoint.values, changed)
    thread.move(checkpoint, "update", [TaskResult(START, writes)])
    thread.written += writes


def _unfinished_change(key: str, again: Sequence[str] = ()) -> StorageError:
    """If the node that has paused or failed made the change, it will make it again."""
    repeated = f" If the thread goes on, {again} will run again." if again else ""
    return StorageError(
        f"The key {key!r} was changed in place before a pause or an error, so the change cannot "
        f"be saved. Leave the state as it is, and return a changed copy as an update.{repeated}"
    )
