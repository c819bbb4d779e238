"""Looking at a thread from outside a run."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Generic, NamedTuple

from typing_extensions import TypeVar

from lcel.base.config import RunnableConfig
from lcel.graph.engine.thread_state import SUBGRAPH_KEYS, ThreadState, label_of
from lcel.graph.model.commands import Interrupt
from lcel.graph.model.superstep import Checkpoint, Task
from lcel.graph.storage.reading import Saved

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
    if position is not None:
        place["checkpoint_id"] = thread.id_of(position)
    return {"configurable": place}


def latest(thread: ThreadState) -> StateSnapshot:
    if thread.saved is None:
        return StateSnapshot({}, (), config_of(thread, None))
    return _snapshot(thread, thread.saved, thread.is_past)


def history(thread: ThreadState) -> Iterator[StateSnapshot]:
    """Newest first, from the checkpoint that `thread` is at. Those of other forks are included."""
    journal = thread.journal
    start = thread.saved
    if journal is not None and start is not None:
        yield latest(thread)
        for position in journal.lineage.positions():
            if position < start.position:
                yield _snapshot(thread, journal.load(position), is_past=True)


def _snapshot(thread: ThreadState, saved: Saved, is_past: bool) -> StateSnapshot:
    """A past checkpoint shows as it was before its superstep; the latest, as far as it has come."""
    checkpoint = saved.checkpoint
    standing = saved.as_it_was_made() if is_past else checkpoint
    tasks = tuple(_shown(thread, checkpoint, task, is_past) for task in checkpoint.tasks)
    hidden = SUBGRAPH_KEYS if thread.path else ()
    metadata = {key: value for key, value in saved.metadata.items() if key not in hidden}
    parent = None if saved.parent is None else config_of(thread, saved.parent)
    questions = tuple(question for task in tasks for question in task.interrupts)
    return StateSnapshot(
        standing.values_so_far(thread.spec.keys),
        tuple(task.node for task in standing.pending() or standing.tasks),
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
