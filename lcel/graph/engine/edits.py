"""`update_state`: changing a thread from outside a run."""

from __future__ import annotations

from lcel.base.config import RunnableConfig, Scope
from lcel.concurrency.effects import Program
from lcel.graph.engine.history import config_of
from lcel.graph.engine.revisions import edited
from lcel.graph.engine.thread_state import ThreadState
from lcel.graph.model.commands import END, START, InvalidUpdateError
from lcel.graph.model.state import TaskResult
from lcel.graph.model.superstep import Checkpoint, Choice, Task, TaskProgress, scheduled


def edit(
    thread: ThreadState, update: object, as_node: str | None, scope: Scope
) -> Program[RunnableConfig]:
    """Add a checkpoint with `update`, as if `as_node` had written it."""
    try:
        yield from thread.held()
        return (yield from _under_hold(thread, update, as_node, scope))
    finally:
        if wait := thread.end():
            yield wait


def _under_hold(
    thread: ThreadState, update: object, as_node: str | None, scope: Scope
) -> Program[RunnableConfig]:
    yield thread.wait(thread.open)
    checkpoint = thread.branched()
    if not as_node and thread.saved is None:  # On an empty thread, an edit is an input.
        as_node = START
    if not as_node or as_node == END:
        yield from _amended(thread, checkpoint, update, scope, stop=as_node == END)
    else:
        yield from _stood_in(thread, checkpoint, update, as_node, scope)
    yield thread.wait(thread.confirm)
    assert thread.saved
    return config_of(thread, thread.saved.position)


def _amended(
    thread: ThreadState, checkpoint: Checkpoint, update: object, scope: Scope, stop: bool
) -> Program[None]:
    """With `stop`, nothing runs next."""
    spec = thread.spec
    result = spec.result("update_state", update)
    spec.check(checkpoint.values, [result])
    checkpoint = edited(checkpoint, spec.keys.merged(checkpoint.values, [result]))
    tasks: list[Task] = []
    if not stop:
        tasks = yield from _chosen_again(thread, checkpoint, result, scope)
    notes = {task.id: checkpoint.progress_of(task) for task in tasks if task.id in checkpoint.notes}
    checkpoint = checkpoint._replace(tasks=tasks, notes=notes)
    yield thread.wait(thread.move, checkpoint, "update", [result])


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
    old = list(checkpoint.tasks)
    return [_with_its_old_id(task, old) for task in scheduled(chosen, thread.serial)]


def _with_its_old_id(task: Task, old: list[Task]) -> Task:
    """A task that is chosen again is the same task, so it keeps its answers and its subgraph."""
    for index, each in enumerate(old):
        if each.target == task.target:
            del old[index]  # Two `Send`s may be equal.
            return task._replace(id=each.id)
    return task


def _stood_in(
    thread: ThreadState, checkpoint: Checkpoint, update: object, node: str, scope: Scope
) -> Program[None]:
    """If `node` was to run next, it now has. If not, what follows it replaces what was."""
    spec = thread.spec
    try:
        spec.named("as_node", {node} - {START})
    except ValueError as error:
        raise InvalidUpdateError(*error.args) from None
    result = spec.result(node, update)
    spec.check(checkpoint.values, [result])
    result = yield from spec.routed(result, checkpoint.values, scope, scope["recursion_limit"])
    task = next((task for task in checkpoint.pending() if task.node == node), None)
    if task is None:
        task = Task("", node, node)
        checkpoint = checkpoint._replace(tasks=[task])
    checkpoint = checkpoint._replace(notes={**checkpoint.notes, task.id: TaskProgress(result)})
    if checkpoint.pending():
        yield thread.wait(thread.move, checkpoint, "update")
    else:
        # Both `branched` and the superstep count a step, and this edit is only one.
        thread.checkpoint = checkpoint._replace(step=max(checkpoint.step - 1, -1))
        yield thread.wait(thread.advance, checkpoint.results(), "update")
