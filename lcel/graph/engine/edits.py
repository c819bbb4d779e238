"""`update_state`: changing a thread from outside a run."""

from __future__ import annotations

from collections.abc import Container, Sequence

from lcel.base.config import RunnableConfig, Scope
from lcel.concurrency.effects import Program
from lcel.graph.engine.finished import edited, replanned
from lcel.graph.engine.history import config_of
from lcel.graph.engine.revisions import own_part
from lcel.graph.engine.thread_state import ThreadState
from lcel.graph.model.commands import END, START, InvalidUpdateError, Send
from lcel.graph.model.copies import is_same
from lcel.graph.model.schemas import Values, is_state_class
from lcel.graph.model.state import TaskResult
from lcel.graph.model.superstep import Checkpoint, Choice, Task, TaskProgress, scheduled
from lcel.graph.storage.journal import Journal


def edit(
    thread: ThreadState, update: object, as_node: str | None, scope: Scope
) -> Program[RunnableConfig]:
    """Add a checkpoint with `update`, as if `as_node` had written it."""
    try:
        yield from thread.held()
        yield thread.wait(thread.open)
        if not as_node and thread.saved is None:  # On an empty thread, an edit is an input.
            as_node = START
        if not as_node:
            yield from _edit_and_replan(thread, update, scope)
        elif as_node == END:
            yield from _edit_and_stop(thread, update)
        else:
            yield from _edit_as_node(thread, update, as_node, scope)
        if thread.path:
            yield thread.wait(_drop_its_old_questions, thread)
        yield thread.wait(thread.confirm)
        assert thread.saved
        return config_of(thread, thread.saved.position)
    finally:
        if wait := thread.end():
            yield wait


def _edit_and_replan(thread: ThreadState, update: object, scope: Scope) -> Program[None]:
    """Write `update`, and let the last routers choose again."""
    spec = thread.spec
    before = thread.branched()
    result = spec.result("update_state", update)
    change = edited(spec, before, result)
    chosen = yield from _chosen_again(thread, change.checkpoint, result, scope)
    tasks = _with_their_old_ids(chosen, change.checkpoint.values, before)
    _require_no_repeat(tasks, before)
    after, results = replanned(spec.keys, change, tasks)
    yield thread.wait(thread.move, after, "update", results)
    # If the tasks that waited have been dropped, those that have finished need wait no longer.
    if before.pending() and after.tasks and not after.pending():
        yield thread.wait(thread.advance, after.results(), "update")


def _edit_and_stop(thread: ThreadState, update: object) -> Program[None]:
    """Write `update`, and leave nothing to run."""
    spec = thread.spec
    change = edited(spec, thread.branched(), spec.result("update_state", update))
    after, results = replanned(spec.keys, change, tasks=[])
    # With no last routers, a later edit cannot have them choose the same tasks again.
    yield thread.wait(thread.move, after._replace(ran=()), "update", results)


def _chosen_again(
    thread: ThreadState, checkpoint: Checkpoint, result: TaskResult, scope: Scope
) -> Program[list[Task]]:
    """The routers that led here choose again. All else that was to run next still does."""
    chosen: list[Choice] = [task.choice for task in checkpoint.tasks if task.router is None]
    chosen += [(target, None) for target in result.goto]
    limit = scope["recursion_limit"]
    for node in checkpoint.ran:
        again = yield from thread.spec.routed(TaskResult(node), checkpoint.values, scope, limit)
        chosen += [(target, node) for target in again.routed]
    return scheduled(chosen, thread.serial)


def _with_their_old_ids(tasks: Sequence[Task], values: Values, before: Checkpoint) -> list[Task]:
    """A task that is chosen again is the same task, so it keeps its result and its answers."""
    unclaimed = {task.id: _identity(task, before.values) for task in before.tasks}
    renamed = []
    for task in tasks:
        old_id = _claim(_identity(task, values), unclaimed)
        renamed.append(task._replace(id=old_id or task.id))
    return renamed


def _identity(task: Task, values: Values) -> object:
    """A router's `Send` of `{**state, "item": 1}` is known by its node and `{"item": 1}`."""
    if not isinstance(task.target, Send) or task.router is None:
        return task.target
    arg = task.target.arg
    row = getattr(arg, "__dict__", None) if is_state_class(type(arg)) else arg
    return (task.node, own_part(row, values)) if isinstance(row, dict) else task.target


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


def _edit_as_node(thread: ThreadState, update: object, node: str, scope: Scope) -> Program[None]:
    """Write `update` as the result of `node`.

    If a task of that node is pending, this finishes it. Otherwise the superstep is given up, and
    what follows the node starts afresh.
    """
    spec = thread.spec
    checkpoint = thread.branched()
    try:
        spec.named("as_node", {node} - {START})  # Only to refuse an unknown node.
    except ValueError as error:
        raise InvalidUpdateError(*error.args) from None
    task = next((task for task in checkpoint.pending() if task.node == node), None)
    values = checkpoint.values if task else checkpoint.values_so_far(spec.keys)
    result = spec.result(node, update)
    spec.check(values, [result])
    result = yield from spec.routed(result, values, scope, scope["recursion_limit"])
    if task is None:
        if checkpoint.early_results():  # They stay, though the rest of their superstep does not.
            yield from _edit_and_stop(thread, None)
        task = Task("", node, node)  # It is only for the superstep below, and is never saved.
        checkpoint = thread.branched()._replace(tasks=[task])
    checkpoint = checkpoint._replace(notes={**checkpoint.notes, task.id: TaskProgress(result)})
    if checkpoint.pending():
        yield thread.wait(thread.move, checkpoint, "update")
    else:
        # Both `branched` and the superstep count a step, and this edit is only one.
        thread.checkpoint = checkpoint._replace(step=max(checkpoint.step - 1, -1))
        yield thread.wait(thread.advance, checkpoint.results(), "update")


def _drop_its_old_questions(subgraph: ThreadState) -> None:
    """The graphs around an edited subgraph must take no answer that it no longer waits for."""
    assert subgraph.journal is not None and subgraph.hold is not None
    before = subgraph.journal.lineage.latest()  # A journal does not see its own writes.
    if before is None:
        return
    dropped = subgraph.journal.questions(before).keys() - subgraph.checkpoint.asked().keys()
    for depth in range(len(subgraph.path)):
        namespace = "|".join(subgraph.path[:depth])
        _drop_questions(Journal(subgraph.hold, namespace, subgraph.stop_if_given_up), dropped)


def _drop_questions(journal: Journal, dropped: Container[str]) -> None:
    latest = journal.lineage.latest()
    if latest is None:
        return
    checkpoint = journal.load(latest).checkpoint
    for task in checkpoint.pending():
        note = checkpoint.progress_of(task)
        left = [each for each in note.questions if each.id not in dropped]
        if len(left) < len(note.questions):
            journal.amend({task.id: note._replace(questions=left)})
