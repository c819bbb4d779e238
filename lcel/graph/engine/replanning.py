"""What runs after an edit. The routers choose again, and a task that they keep is the same task."""

from __future__ import annotations

from collections.abc import Container, Iterable, Sequence

from lcel.base.config import Scope
from lcel.concurrency.effects import Program
from lcel.graph.engine.early_writes import Draft, with_writes_of
from lcel.graph.engine.revisions import own_part
from lcel.graph.engine.thread_state import ThreadState
from lcel.graph.model.commands import InvalidUpdateError, Send, Target
from lcel.graph.model.copies import is_same
from lcel.graph.model.schemas import Values, is_state_class
from lcel.graph.model.state import TaskResult
from lcel.graph.model.superstep import Checkpoint, Choice, Task, now_and_later, scheduled


class Replanning:
    """An edit of the checkpoint `before` has made `with_edit`.

    `without_edit` differs from `before` in having those writes of finished tasks that had to come
    ahead of the edit.
    """

    def __init__(
        self,
        thread: ThreadState,
        before: Checkpoint,
        without_edit: Draft,
        with_edit: Draft,
        scope: Scope,
    ) -> None:
        self._thread = thread
        self._before = before
        self._draft = with_edit
        self._values_without_edit = without_edit.checkpoint.values
        self._values_with_edit = with_edit.checkpoint.values
        self._scope = scope

    def replanned(self, goto: Sequence[Target]) -> Program[Draft]:
        """The draft with the tasks that run now, among them those that the edit says to `goto`."""
        before = self._before
        chosen = yield from self._choices(goto)
        # A deferred node that has begun is past its wait, and its question must stay open.
        begun = {task.node for task in before.tasks if task.id in before.notes}
        chosen, postponed = now_and_later(self._thread.spec.wiring.deferred - begun, chosen)
        tasks = scheduled(chosen, self._thread.serial)
        tasks = _with_their_old_ids(tasks, self._values_with_edit, before)
        _require_no_repeat(tasks, before)
        checkpoint, written = self._with_tasks(tasks)
        checkpoint = yield from self._with_finished_tasks_rerouted(checkpoint)
        return Draft(checkpoint._replace(postponed=postponed), written)

    def _with_tasks(self, tasks: Sequence[Task]) -> Draft:
        """Shelve all other tasks.

        One that has finished stays so, and its writes go into the state. A question is dropped.
        """
        kept = {task.id for task in tasks}
        known = self._before.known_tasks()
        shelved = {task.id: task for task in known if task.id not in kept}
        checkpoint, written = with_writes_of(self._thread.spec.keys, self._draft, shelved)
        notes = {id: note for id, note in checkpoint.notes.items() if id in kept or note.result}
        checkpoint = checkpoint._replace(tasks=tasks, shelved=[*shelved.values()], notes=notes)
        return Draft(checkpoint, written)

    # Asking the routers.

    def _choices(self, goto: Sequence[Target]) -> Program[list[Choice]]:
        """Only the routers of the last superstep choose again. Every other choice stands."""
        ran = self._before.ran
        chosen = [
            (target, router) for target, router in self._before.choices() if router not in ran
        ]
        chosen += [(target, None) for target in goto]
        for node in ran:
            targets = yield from self._targets_after(node)
            chosen += [(target, node) for target in targets]
        return chosen

    def _targets_after(self, node: str) -> Program[Sequence[Target]]:
        """Where the routers of a node of the last superstep lead now."""
        before = self._before
        old_targets = [target for target, router in before.choices() if router == node]
        result = TaskResult(node, routed=old_targets)
        new_targets = yield from self._targets(result, self._values_with_edit)
        have_others_written = len(before.ran) > 1 or bool(before.finished_notes())
        if not have_others_written:
            return new_targets
        is_due_to_the_edit = yield from self._is_due_to_the_edit(result, new_targets)
        if is_due_to_the_edit:
            return new_targets
        # The old choice stands. It may lack a task that two routers chose, which names only one.
        planned = {target for target, _ in before.choices() if isinstance(target, str)}
        shared = [target for target in new_targets if isinstance(target, str) and target in planned]
        return old_targets + shared

    def _with_finished_tasks_rerouted(self, checkpoint: Checkpoint) -> Program[Checkpoint]:
        """Ask the routers of finished tasks again, so that they see the edit."""
        spec = self._thread.spec
        notes = dict(checkpoint.notes)
        for id, result in checkpoint.early_results(spec.keys).items():
            if result.node not in spec.routers:
                continue
            new_targets = yield from self._targets(result, self._values_with_edit)
            is_due_to_the_edit = yield from self._is_due_to_the_edit(result, new_targets)
            if is_due_to_the_edit:
                notes[id] = notes[id]._replace(result=result._replace(routed=new_targets))
        return checkpoint._replace(notes=notes)

    def _is_due_to_the_edit(
        self, result: TaskResult, new_targets: Sequence[Target]
    ) -> Program[bool]:
        """Whether the routers have changed their choice, and would not have without the edit.

        The state may by now have writes of other tasks, which they did not see at first.
        """
        if is_same(new_targets, result.routed):
            return False
        try:
            anyway = yield from self._targets(result, self._values_without_edit)
        except Exception:  # The edit mends a value on which they would fail.
            return True
        return not is_same(new_targets, anyway)

    def _targets(self, result: TaskResult, values: Values) -> Program[Sequence[Target]]:
        limit = self._scope["recursion_limit"]
        routed = yield from self._thread.spec.routed(result, values, self._scope, limit)
        return routed.routed


# Knowing a task again.


def _with_their_old_ids(tasks: Sequence[Task], values: Values, before: Checkpoint) -> list[Task]:
    """With its old id, a task has its result, its answers, its tool calls and its subgraphs."""
    nodes = {task.node for task in tasks}
    telling = {node: _telling_keys(node, tasks, values, before) for node in nodes}
    old = [task for task in before.known_tasks() if task.node in nodes]
    unclaimed = {task.id: _identity(task, telling[task.node]) for task in old}
    renamed = []
    for task in tasks:
        old_id = _claim(_identity(task, telling[task.node]), unclaimed)
        renamed.append(task._replace(id=old_id or task.id))
    return renamed


def _telling_keys(node: str, tasks: Sequence[Task], values: Values, before: Checkpoint) -> set[str]:
    """The keys that tell the `Send`s to a node apart, and do not just repeat the state."""
    new_rows = _rows_for(node, tasks)
    old_rows = _rows_for(node, before.tasks)
    telling = _keys_unlike(values, new_rows)
    if old_rows:
        # They were made from a state that may have changed since, so compare them with each other.
        telling |= _keys_unlike(old_rows[0], old_rows)
    if telling:
        return telling
    # Say that `{"item": "a"}` is shelved, and the state's item is now "b". A new `{"item": "b"}`
    # only repeats the state, and yet is another task.
    return _keys_unlike(before.values, _rows_for(node, before.known_tasks()))


def _keys_unlike(model: Values, rows: Iterable[Values]) -> set[str]:
    return {key for row in rows for key in own_part(row, model)}


def _rows_for(node: str, tasks: Iterable[Task]) -> list[Values]:
    rows = (_row_of(task) for task in tasks if task.node == node)
    return [row for row in rows if row is not None]


def _identity(task: Task, telling: Container[str]) -> object:
    """A router's `Send` of `{**state, "item": 1}` is known by its node and `{"item": 1}`."""
    row = _row_of(task)
    if row is None:
        return task.target
    return task.node, {key: value for key, value in row.items() if key in telling}


def _row_of(task: Task) -> Values | None:
    """The keys and values that a router has sent, if it has sent any."""
    if not isinstance(task.target, Send) or task.router is None:
        return None
    arg = task.target.arg
    row = getattr(arg, "__dict__", None) if is_state_class(type(arg)) else arg
    return row if isinstance(row, dict) else None


def _claim(identity: object, unclaimed: dict[str, object]) -> str | None:
    for id, each in unclaimed.items():
        if is_same(each, identity):
            del unclaimed[id]  # Two `Send`s may be equal.
            return id
    return None


def _require_no_repeat(tasks: Sequence[Task], before: Checkpoint) -> None:
    """A new `Send` in place of a finished one may be the same but for a random number."""
    old = {task.id for task in before.tasks}
    new = {task.id for task in tasks}
    anew = {task.node for task in tasks if task.id not in old}
    for task in before.tasks:
        is_finished = before.progress_of(task).result is not None
        if is_finished and task.id not in new and task.node in anew:
            raise InvalidUpdateError(
                f"After this edit the router of {task.router!r} sends {task.node!r} something else "
                "than in a task that has finished, which might then be done twice. To leave the "
                "tasks as they are, make the edit with Command(resume=..., update=...)."
            )
