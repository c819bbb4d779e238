"""The superstep: a pure function from a checkpoint and its tasks' results to the next one."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from lcel.graph.commands import END, Interrupt, Send
from lcel.graph.state import Keys, Values, Writes

Target: TypeAlias = str | Send


class Task(NamedTuple):
    """One run of one node. `router` is the node whose router chose it, if only that did."""

    id: str
    target: Target
    router: str | None = None

    @property
    def node(self) -> str:
        return self.target if isinstance(self.target, str) else self.target.node


class Result(NamedTuple):
    """What a finished task wrote, where it said to go, and where its node's routers did."""

    writes: Writes = ()
    goto: Sequence[Target] = ()
    routed: Sequence[Target] = ()


class Note(NamedTuple):
    """How far a task has come. It has finished once it has a `result`."""

    result: Result | None = None
    questions: Sequence[Interrupt] = ()
    error: str | None = None


class Checkpoint(NamedTuple):
    """All that there is to know between two supersteps."""

    values: Values
    tasks: Sequence[Task] = ()
    step: int = -2
    ran: Sequence[str] = ()
    """The nodes of the superstep that led here."""
    arrived: frozenset[tuple[str, str]] = frozenset()
    """Each join that is waiting, paired with each of its sources that has run."""
    notes: Mapping[str, Note] = {}
    """By task id."""
    answers: Mapping[str, Any] = {}
    """By interrupt id."""

    def results(self) -> list[tuple[str, Result]]:
        """The node and result of each finished task, in the order of the tasks."""
        found = ((task.node, self.note(task).result) for task in self.tasks)
        return [(node, result) for node, result in found if result is not None]

    def written(self) -> set[str]:
        return {key for _, result in self.results() for key, _ in result.writes}

    def pending(self) -> list[Task]:
        return [task for task in self.tasks if self.note(task).result is None]

    def note(self, task: Task) -> Note:
        return self.notes.get(task.id, _NO_NOTE)

    def questions(self, task: Task) -> tuple[Interrupt, ...]:
        """Those that `task` has asked and nobody has answered."""
        return tuple(each for each in self.note(task).questions if each.id not in self.answers)


_NO_NOTE = Note()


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


def superstep(wiring: Wiring, before: Checkpoint, serial: int) -> Checkpoint:
    """The checkpoint after `before`, whose tasks have finished. `serial` makes task ids unique.

    Writes merge in the order of the tasks, so the order in which they finished cannot matter.
    """
    results = before.results()
    ran = [*{node: None for node, _ in results}]
    chosen: list[tuple[Target, str | None]] = []
    for node, result in results:
        chosen += [(target, None) for target in (*wiring.edges.get(node, ()), *result.goto)]
        chosen += [(target, node) for target in result.routed]
    arrived = before.arrived
    for join in wiring.joins:
        needed = {(join.name, source) for source in join.sources}
        arrived |= {pair for pair in needed if pair[1] in ran}
        if needed <= arrived:
            arrived -= needed
            chosen.append((join.target, None))
    values = wiring.keys.merged(before.values, [(node, each.writes) for node, each in results])
    return Checkpoint(values, scheduled(chosen, serial), before.step + 1, ran, arrived)


def scheduled(
    chosen: Iterable[tuple[Target, str | None]], serial: int, first: int = 0
) -> list[Task]:
    """A task for each named node, once and by name, and then one for each `Send`, in order."""
    named: dict[str, str | None] = {}
    sent: list[tuple[Target, str | None]] = []
    for target, router in chosen:
        if not isinstance(target, str):
            sent.append((target, router))
        elif target != END and (router is None or target not in named):
            named[target] = router
    ordered = [*sorted(named.items()), *sent]
    return [Task(f"{serial}.{number}", *each) for number, each in enumerate(ordered, first)]


def so_far(keys: Keys, checkpoint: Checkpoint) -> Values:
    """The values of an unfinished superstep, with the writes of the tasks that have finished."""
    results = checkpoint.results()
    return keys.merged(checkpoint.values, [(node, each.writes) for node, each in results])
