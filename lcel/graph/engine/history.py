"""Looking at a thread from outside a run, and editing it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Generic, NamedTuple

from typing_extensions import TypeVar

from lcel.base.config import RunnableConfig, Scope
from lcel.concurrency.effects import Program
from lcel.graph.engine.threads import SUBGRAPH_KEYS, ThreadState, id_of, label_of
from lcel.graph.model.commands import END, START, Interrupt, InvalidUpdateError
from lcel.graph.model.state import TaskResult
from lcel.graph.model.superstep import Checkpoint, Choice, Task, TaskProgress, scheduled
from lcel.graph.storage.journal import Saved

S = TypeVar("S", covariant=True, default=Any)


class PregelTask(NamedTuple):
    """A task of the next superstep. If it is a subgraph, `state` is its config or its snapshot."""

    id: str
    name: str
    error: str | None
    interrupts: tuple[Interrupt, ...]
    state: Any
    result: dict[str, Any] | None


class StateSnapshot(NamedTuple, Generic[S]):
    """A thread at one checkpoint. Pass `config` to `invoke` to go on from there."""

    values: S
    next: tuple[str, ...]
    config: RunnableConfig
    metadata: dict[str, Any] | None = None
    created_at: str | None = None
    parent_config: RunnableConfig | None = None
    tasks: tuple[PregelTask, ...] = ()
    interrupts: tuple[Interrupt, ...] = ()


def config_of(thread: ThreadState, position: int | None, *labels: str) -> RunnableConfig:
    place = {"thread_id": thread.id, "checkpoint_ns": "|".join((*thread.path, *labels))}
    return {
        "configurable": place | ({} if position is None else {"checkpoint_id": id_of(position)})
    }


def latest(thread: ThreadState) -> StateSnapshot:
    if thread.saved is None:
        return StateSnapshot({}, (), config_of(thread, None))
    return _snapshot(thread, thread.saved, thread.is_past)


def history(thread: ThreadState) -> Iterator[StateSnapshot]:
    """Newest first, from the checkpoint that `thread` is at. Those of other forks are included."""
    journal, start = thread.journal, thread.saved
    if journal is not None and start is not None:
        yield latest(thread)
        for position in journal.lineage.positions():
            if position < start.position:
                yield _snapshot(thread, journal.load(position), is_past=True)


def _snapshot(thread: ThreadState, saved: Saved, is_past: bool) -> StateSnapshot:
    """A past checkpoint shows as it was before its superstep; the latest, as far as it has come."""
    checkpoint = saved.checkpoint
    # If every task has finished and the superstep still was not taken, their writes may clash.
    pending = [] if is_past else checkpoint.pending()
    tasks = tuple(_shown(thread, checkpoint, task, is_past) for task in checkpoint.tasks)
    hidden = SUBGRAPH_KEYS if thread.path else ()
    metadata = {key: value for key, value in saved.metadata.items() if key not in hidden}
    finished = checkpoint.results() if pending else ()
    parent = None if saved.parent is None else config_of(thread, saved.parent)
    questions = tuple(question for task in tasks for question in task.interrupts)
    return StateSnapshot(
        thread.spec.keys.merged(checkpoint.values, finished),
        tuple(task.node for task in pending or checkpoint.tasks),
        config_of(thread, saved.position),
        {**metadata, "step": checkpoint.step},
        saved.created_at,
        parent,
        tasks,
        questions,
    )


def _shown(thread: ThreadState, checkpoint: Checkpoint, task: Task, is_past: bool) -> PregelTask:
    result, asked, error = checkpoint.progress_of(task)
    inner = thread.spec.subgraph(task.node)
    state = None if inner is None else config_of(thread, None, label_of(inner, task))
    writes = None if result is None else dict(result.writes)
    questions = tuple(asked) if is_past else checkpoint.questions(task)
    return PregelTask(task.id, task.node, error, questions, state, writes)


def edit(
    thread: ThreadState, update: object, as_node: str | None, scope: Scope
) -> Program[RunnableConfig]:
    """Add a checkpoint with `update`, as if `as_node` had written it."""
    try:
        yield from thread.held()
        return (yield from _edited(thread, update, as_node, scope))
    finally:
        if wait := thread.end():
            yield wait


def _edited(
    thread: ThreadState, update: object, as_node: str | None, scope: Scope
) -> Program[RunnableConfig]:
    yield thread.wait(thread.open)
    checkpoint = thread.branched()
    as_node = as_node or (None if thread.saved else START)
    if as_node is None or as_node == END:
        yield from _amended(thread, checkpoint, update, scope, stop=as_node == END)
    else:
        yield from _stood_in(thread, checkpoint, update, as_node, scope)
    yield thread.wait(thread.confirm)
    assert thread.saved
    return config_of(thread, thread.saved.position)


def _amended(
    thread: ThreadState, checkpoint: Checkpoint, update: object, scope: Scope, stop: bool
) -> Program[None]:
    """The routers that led here choose again. All else that was to run next still does."""
    spec = thread.spec
    result = spec.result("update_state", update)
    spec.state.check(spec.keys, checkpoint.values, [result])
    values = spec.keys.merged(checkpoint.values, [result])
    chosen: list[Choice] = [task[2:] for task in checkpoint.tasks if task.router is None]
    chosen += [(target, None) for target in result.goto]
    for node in () if stop else checkpoint.ran:
        again = yield from spec.routed(TaskResult(node), values, scope, scope["recursion_limit"])
        chosen += [(target, node) for target in again.routed]
    fresh = [] if stop else scheduled(chosen, thread.serial)
    # A task that is chosen again is the same task, so it keeps its answers and its subgraph.
    old = list(checkpoint.tasks)
    tasks = [_taken(old, task) for task in fresh]
    notes = {task.id: checkpoint.progress_of(task) for task in tasks if task.id in checkpoint.notes}
    edited = checkpoint._replace(values=values, tasks=tasks, notes=notes)
    yield thread.wait(thread.move, edited, "update", [result])


def _taken(old: list[Task], task: Task) -> Task:
    same = next((n for n, each in enumerate(old) if each.target == task.target), None)
    return task if same is None else task._replace(id=old.pop(same).id)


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
    spec.state.check(spec.keys, checkpoint.values, [result])
    result = yield from spec.routed(result, checkpoint.values, scope, scope["recursion_limit"])
    task = next((task for task in checkpoint.pending() if task.node == node), None)
    if task is None:
        checkpoint = checkpoint._replace(tasks=[task := Task("", node, node)])
    checkpoint = checkpoint._replace(notes={**checkpoint.notes, task.id: TaskProgress(result)})
    if checkpoint.pending():
        yield thread.wait(thread.move, checkpoint, "update")
    else:
        thread.checkpoint = checkpoint._replace(step=max(checkpoint.step - 1, -1))
        yield thread.wait(thread.advance, checkpoint.results(), "update")
