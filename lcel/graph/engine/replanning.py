"""What runs after an edit. The routers choose again, and a task that they keep is the same task."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import TypeVar

from lcel.base.config import Scope
from lcel.concurrency.effects import Program
from lcel.graph.engine.early_writes import Draft, with_writes_of
from lcel.graph.engine.revisions import own_part
from lcel.graph.engine.thread_state import ThreadState
from lcel.graph.model.commands import InvalidUpdateError, Send, Target
from lcel.graph.model.copies import is_same
from lcel.graph.model.schemas import Values, is_state_class
from lcel.graph.model.state import TaskResult
from lcel.graph.model.superstep import Checkpoint, Choice, Task, held_back, scheduled

T = TypeVar("T")


class Replanning:
    """An edit has made `draft` of `before`. `unedited` has the same values, but for the edit's."""

    def __init__(
        self, thread: ThreadState, before: Checkpoint, unedited: Values, draft: Draft, scope: Scope
    ) -> None:
        self._thread = thread
        self._before = before
        self._unedited = unedited
        self._draft = draft
        self._values = draft.checkpoint.values
        self._scope = scope

    def replanned(self, goto: Sequence[Target]) -> Program[Draft]:
        """The draft with the tasks that run now, among them those that the edit says to `goto`."""
        before = self._before
        chosen: list[Choice] = [task.choice for task in before.tasks if task.router is None]
        chosen += [(target, None) for target in goto]
        chosen += yield from self._choice_of_the_last_routers()
        arrived = before.arrived
        if before.ran:  # Otherwise the thread is stopped, and a deferred node must not start it.
            begun = {task.node for task in before.tasks if task.id in before.notes}
            deferred = self._thread.spec.wiring.deferred - begun
            chosen, arrived = held_back(deferred, chosen, arrived)
        tasks = _with_their_old_ids(scheduled(chosen, self._thread.serial), self._values, before)
        _require_no_repeat(tasks, before)
        checkpoint, written = self._with_tasks(tasks)
        checkpoint = yield from self._with_finished_tasks_rerouted(checkpoint)
        return Draft(checkpoint._replace(arrived=arrived), written)

    def _with_tasks(self, tasks: Sequence[Task]) -> Draft:
        """Shelve all other tasks. They keep their results, but their questions take no answer."""
        kept = {task.id for task in tasks}
        known = (*self._before.tasks, *self._before.shelved)
        shelved = {task.id: task for task in known if task.id not in kept}
        checkpoint, written = with_writes_of(self._thread.spec.keys, self._draft, shelved)
        notes = {id: note for id, note in checkpoint.notes.items() if id in kept or note.result}
        checkpoint = checkpoint._replace(tasks=tasks, shelved=[*shelved.values()], notes=notes)
        return Draft(checkpoint, written)

    # Asking the routers.

    def _choice_of_the_last_routers(self) -> Program[list[Choice]]:
        before = self._before

        def choose(values: Values) -> Program[list[Choice]]:
            chosen: list[Choice] = []
            for node in before.ran:
                targets = yield from self._targets(TaskResult(node), values)
                chosen += [(target, node) for target in targets]
            return chosen

        has_finished_tasks = any(note.result for note in before.notes.values())
        if len(before.ran) <= 1 and not has_finished_tasks:  # Then only the edit is news to them.
            return (yield from choose(self._values))
        present = [task.choice for task in before.tasks if task.router is not None]
        return (yield from self._as_the_edit_has_it(present, choose))

    def _with_finished_tasks_rerouted(self, checkpoint: Checkpoint) -> Program[Checkpoint]:
        """Where a task leads must not depend on whether it has finished before the edit."""
        notes = dict(checkpoint.notes)
        spec = self._thread.spec
        for id, result in checkpoint.early_results(spec.keys).items():
            if result.node in spec.routers:
                choose = partial(self._targets, result)
                routed = yield from self._as_the_edit_has_it(result.routed, choose)
                notes[id] = notes[id]._replace(result=result._replace(routed=routed))
        return checkpoint._replace(notes=notes)

    def _as_the_edit_has_it(self, present: T, choose: Callable[[Values], Program[T]]) -> Program[T]:
        """A new choice, but only if the edit is what makes the difference.

        The state may by now have writes of other tasks, which the routers did not see at first.
        """
        again = yield from choose(self._values)
        if is_same(again, present):
            return present
        anyway = yield from choose(self._unedited)
        return present if is_same(again, anyway) else again

    def _targets(self, result: TaskResult, values: Values) -> Program[Sequence[Target]]:
        limit = self._scope["recursion_limit"]
        routed = yield from self._thread.spec.routed(result, values, self._scope, limit)
        return routed.routed


# Knowing a task again.


def _with_their_old_ids(tasks: Sequence[Task], values: Values, before: Checkpoint) -> list[Task]:
    """With its old id, a task has its result, its answers, its tool calls and its subgraphs."""
    telling = _telling_keys((before.tasks, before.values), (tasks, values))
    unclaimed = {task.id: _identity(task, telling) for task in (*before.tasks, *before.shelved)}
    renamed = []
    for task in tasks:
        old_id = _claim(_identity(task, telling), unclaimed)
        renamed.append(task._replace(id=old_id or task.id))
    return renamed


def _telling_keys(*plans: tuple[Iterable[Task], Values]) -> Mapping[str, set[str]]:
    """For each node, the keys in which some `Send` to it does not just repeat the state."""
    telling: defaultdict[str, set[str]] = defaultdict(set)
    for tasks, values in plans:
        for task in tasks:
            telling[task.node].update(own_part(_row_of(task) or {}, values))
    return telling


def _identity(task: Task, telling: Mapping[str, set[str]]) -> object:
    """A router's `Send` of `{**state, "item": 1}` is known by its node and `{"item": 1}`."""
    row = _row_of(task)
    if row is None:
        return task.target
    return task.node, {key: value for key, value in row.items() if key in telling[task.node]}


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
