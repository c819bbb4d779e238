"""The superstep: a pure function from a checkpoint and its tasks' results to the next one."""

from __future__ import annotations

from collections.abc import Container, Iterable, Mapping, Sequence
from typing import Any, Final, NamedTuple, TypeAlias

from lcel.graph.model.commands import END, Interrupt, Send, Target
from lcel.graph.model.schemas import Values
from lcel.graph.model.state import Keys, TaskResult

Choice: TypeAlias = tuple[Target, str | None]
"""Where to go, and the node whose router said so, if it was one."""

Arrived: TypeAlias = frozenset[tuple[str, str]]

INPUT_STEP: Final = -1
"""The step of a new thread's input, as in LangGraph."""


class Task(NamedTuple):
    """One run of one node. `router` is the node whose router chose it, if only that did."""

    id: str
    node: str
    target: Target
    router: str | None = None

    @property
    def choice(self) -> Choice:
        return self.target, self.router


class TaskProgress(NamedTuple):
    """How far a task has come. It has finished once it has a `result`."""

    result: TaskResult | None = None
    questions: Sequence[Interrupt] = ()
    error: str | None = None


class Checkpoint(NamedTuple):
    """All that there is to know between two supersteps."""

    values: Values
    tasks: Sequence[Task] = ()
    step: int = INPUT_STEP - 1
    ran: Sequence[str] = ()
    """The nodes of the superstep that led here. An edit that stops the thread leaves none."""
    arrived: Arrived = frozenset()
    """Each join that is waiting, paired with each of its sources that has run."""
    notes: Mapping[str, TaskProgress] = {}
    """By task id."""
    answers: Mapping[str, Any] = {}
    """By interrupt id."""
    calls: Mapping[str, Any] = {}
    """What a task must know of its earlier calls when it runs again, by an id of each one's place.

    That is the result of a finished tool call, and the mark of a subgraph's input.
    """
    revision: int = 0
    """How many edits have replaced something in `values` since the tasks were planned."""
    shelved: Sequence[Task] = ()
    """Tasks that an edit has dropped. If a later one brings them back, they do nothing twice."""
    postponed: Sequence[Choice] = ()
    """The deferred nodes that are chosen, and wait until nothing else is left to run."""

    def choices(self) -> list[Choice]:
        """All that is to run, now or later."""
        return [*(task.choice for task in self.tasks), *self.postponed]

    def results(self) -> list[TaskResult]:
        """The results of the finished tasks, in the order of the tasks."""
        found = (self.progress_of(task).result for task in self.tasks)
        return [result for result in found if result is not None]

    def early_results(self, keys: Keys) -> dict[str, TaskResult]:
        """The results that wait for the superstep, by task id, unless they cannot be merged."""
        if self._values_with_results(keys) is None:
            return {}
        found = {task.id: self.progress_of(task).result for task in self.tasks}
        return {id: result for id, result in found.items() if result is not None}

    def values_so_far(self, keys: Keys) -> Values:
        """The state as a snapshot shows it."""
        values = self._values_with_results(keys)
        return dict(self.values) if values is None else values

    def _values_with_results(self, keys: Keys) -> Values | None:
        try:
            return keys.merged(self.values, self.results())
        except Exception:  # A run raises it. The thread must still be there to look at and mend.
            return None

    def finished_notes(self) -> dict[str, TaskProgress]:
        """The notes that have a result, those of shelved tasks too."""
        return {id: note for id, note in self.notes.items() if note.result}

    def known_tasks(self) -> list[Task]:
        return [*self.tasks, *self.shelved]

    def pending(self) -> list[Task]:
        return [task for task in self.tasks if self.progress_of(task).result is None]

    def progress_of(self, task: Task) -> TaskProgress:
        return self.notes.get(task.id, _NOT_STARTED)

    def finished(self, task: Task, result: TaskResult) -> TaskProgress:
        return TaskProgress(result, self.progress_of(task).questions)

    def asked(self) -> dict[str, Interrupt]:
        """The questions at which the pending tasks have stopped, by id, answered since or not."""
        notes = map(self.progress_of, self.pending())
        return {question.id: question for note in notes for question in note.questions}

    def questions(self, task: Task) -> tuple[Interrupt, ...]:
        """The questions that `task` has asked and nobody has answered."""
        result, asked, *_ = self.progress_of(task)
        if result:
            return ()
        return tuple(each for each in asked if each.id not in self.answers)


_NOT_STARTED = TaskProgress()


class Join(NamedTuple):
    sources: tuple[str, ...]
    target: str

    @property
    def name(self) -> str:
        return f"{'|'.join(self.sources)}:{self.target}"


class Wiring(NamedTuple):
    """What the superstep needs to know of a graph."""

    keys: Keys
    edges: Mapping[str, Sequence[str]]
    joins: Sequence[Join]
    deferred: frozenset[str] = frozenset()


def superstep(
    wiring: Wiring, before: Checkpoint, results: Sequence[TaskResult], serial: int
) -> Checkpoint:
    """The checkpoint after `before`, given a result for each task. `serial` makes ids unique.

    Writes merge in the order of the tasks, so the order in which they finished cannot matter.
    """
    ran: dict[str, None] = {}  # A set that keeps its order.
    chosen: list[Choice] = []
    for result in results:
        node = result.node
        ran[node] = None
        for target in (*wiring.edges.get(node, ()), *result.goto):
            chosen.append((target, None))
        for target in result.routed:
            chosen.append((target, node))
    arrived = before.arrived
    if wiring.joins:
        joined, arrived = _joined(wiring.joins, ran, arrived)
        chosen += joined
    for target, _ in before.postponed:  # Its router is past, so no edit asks that one again.
        chosen.append((target, None))
    postponed: Sequence[Choice] = ()
    if wiring.deferred:
        chosen, postponed = now_and_later(wiring.deferred, chosen)
    values = wiring.keys.merged(before.values, results)
    tasks = scheduled(chosen, serial)
    return Checkpoint(values, tasks, before.step + 1, [*ran], arrived, postponed=postponed)


def _joined(
    joins: Sequence[Join], ran: Container[str], arrived: Arrived
) -> tuple[list[Choice], Arrived]:
    """The targets of the joins whose sources have now all run, and what is still waiting."""
    chosen: list[Choice] = []
    for join in joins:
        needed = {(join.name, source) for source in join.sources}
        arrived |= {pair for pair in needed if pair[1] in ran}
        if needed <= arrived:
            arrived -= needed
            chosen.append((join.target, None))
    return chosen, arrived


def now_and_later(
    deferred: Container[str], chosen: list[Choice]
) -> tuple[list[Choice], list[Choice]]:
    """A deferred node waits until nothing else is left to run. A `Send` to one does not."""
    now: list[Choice] = []
    later: dict[Choice, None] = {}  # A set that keeps its order.
    for target, router in chosen:
        if isinstance(target, str) and target in deferred:
            later[target, router] = None
        elif target != END:
            now.append((target, router))
    if not now:
        return [*later], []
    return now, [*later]


def afresh(checkpoint: Checkpoint, serial: int) -> Checkpoint:
    """With new ids for the pending tasks, so that no earlier answer or subgraph reaches them."""
    pending = {task.id for task in checkpoint.pending()}
    tasks = [
        task._replace(id=_task_id(serial, number)) if task.id in pending else task
        for number, task in enumerate(checkpoint.tasks)
    ]
    shelved = [task for task in checkpoint.shelved if checkpoint.progress_of(task).result]
    return checkpoint._replace(tasks=tasks, shelved=shelved)


def _task_id(serial: int, number: int) -> str:
    return f"{serial}.{number}"


def scheduled(chosen: Sequence[Choice], serial: int, first: int = 0) -> list[Task]:
    """A task for each named node, once and by name, and then one for each `Send`, in order."""
    if len(chosen) > 1:
        chosen = _in_order(chosen)
    tasks: list[Task] = []
    for target, router in chosen:
        if target != END:
            node = target if isinstance(target, str) else target.node
            tasks.append(Task(_task_id(serial, first + len(tasks)), node, target, router))
    return tasks


def _in_order(chosen: Iterable[Choice]) -> list[Choice]:
    named: dict[str, str | None] = {}
    sent: list[Choice] = []
    for target, router in chosen:
        if isinstance(target, Send):
            sent.append((target, router))
        # An edit lets routers choose again, which must not drop a node that an edge leads to.
        elif router is None or target not in named:
            named[target] = router
    return [*sorted(named.items()), *sent]
