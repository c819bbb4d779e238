"""A thread: where a run stands, each way that this changes, and saving every change."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from hashlib import blake2b
from threading import Lock
from typing import Any

from lcel.base.config import Scope
from lcel.base.places import Turn
from lcel.concurrency.effects import Effect, at_once, blocking
from lcel.graph.engine.spec import GraphSpec
from lcel.graph.model.commands import START, Command, Send
from lcel.graph.model.state import Result, Values
from lcel.graph.model.superstep import Checkpoint, Task, TaskProgress, scheduled, superstep
from lcel.graph.storage.journal import Journal, Saved
from lcel.graph.storage.savers import Saver


class ThreadState:
    """Without a `saver` it lasts for one run. A subgraph's has a `path`, and names its `caller`."""

    def __init__(
        self,
        spec: GraphSpec,
        saver: Saver | None,
        id: str | None,
        path: tuple[str, ...] = (),
        caller: str | None = None,
    ) -> None:
        self.spec, self.saver = spec, saver
        self.id, self.path, self.namespace = id, path, "|".join(path)
        self.address = id, self.namespace
        self._metadata: dict[str, Any] = {} if caller is None else {"caller": caller}
        self._wanted: object = None
        self._around: ThreadState | None = None
        self._asked_for: ThreadState | None = None
        self.serial = 0
        """A number that no task of this thread has in its id yet."""
        self.journal: Journal | None = None
        self.saved: Saved | None = None
        self.is_past, self._noting = False, Lock()
        self.checkpoint = Checkpoint(spec.keys.initial())

    @classmethod
    def of(cls, spec: GraphSpec, scope: Scope) -> ThreadState:
        """The thread and the checkpoint that a config names."""
        given, saver = scope.get("configurable", {}), spec.checkpointer
        if saver is True:
            raise ValueError("checkpointer=True is for a subgraph. Pass InMemorySaver() instead.")
        if saver is False or saver is None:
            return cls(spec, None, None)
        if given.get("thread_id") in (None, ""):
            raise ValueError(
                "A graph with a checkpointer needs to know which thread to use. "
                "Pass the config {'configurable': {'thread_id': '1'}}."
            )
        path = tuple(filter(None, given.get("checkpoint_ns", "").split("|")))
        thread = cls(spec.at(path), saver, str(given["thread_id"]), path)
        thread._wanted = given.get("checkpoint_id")
        metadata = scope.get("metadata", {}).items()
        thread._metadata = {k: v for k, v in metadata if type(v) in (str, int, float, bool)}
        return thread

    def outermost(self, spec: GraphSpec) -> ThreadState:
        """The whole thread, which is what goes on when a run is given a subgraph's config."""
        if not self.path:
            return self
        whole = ThreadState(spec, self.saver, self.id)
        whole._metadata, whole._asked_for = {**self._metadata}, self
        return whole

    def inside(self, task: Task, spec: GraphSpec, turn: Turn) -> ThreadState:
        """The thread of a subgraph, which `task` calls."""
        label = label_of(spec, task) + (f":{turn.number}" if turn.number or turn.line else "")
        path = (*self.path, label + "".join(f":{index}" for index in turn.line))
        saver = None if spec.checkpointer is False else self.saver
        inner = ThreadState(spec, saver, self.id, path, f"{self.namespace}|{task.id}")
        inner._around = self
        return inner

    def wait(self, method: Callable[..., object], *args: object) -> Effect[object]:
        """A call of one of the methods below. Only a saver makes them block."""
        return (at_once if self.saver is None else blocking)(method, *args)

    def open(self) -> None:
        if self.saver is None or self.id is None:
            return
        self.journal = journal = Journal(self.saver, self.id, self.namespace)
        self.serial = journal.end
        position = latest = next(journal.positions(), None)
        if self._wanted is not None:
            position = next((p for p in journal.positions() if id_of(p) == self._wanted), None)
            if position is None:
                raise ValueError(f"The thread {self.id!r} has no checkpoint {self._wanted!r}.")
        if position is not None:
            self.saved, self.is_past = journal.load(position), position != latest
            self.checkpoint = self.saved.checkpoint
            if self.path:
                self._metadata.setdefault("caller", self.saved.metadata["caller"])

    def move(self, checkpoint: Checkpoint, source: str, results: Sequence[Result] = ()) -> None:
        """Go to `checkpoint`, whose values are the last one's after `results`."""
        self.checkpoint, self.is_past = checkpoint, False
        self.serial += 1
        if self.journal is not None:
            metadata = {**self._metadata, "source": source}
            self.saved = self.journal.save(checkpoint, self.saved, results, metadata)
            self.serial = self.journal.end

    def branched(self) -> Checkpoint:
        """The checkpoint to carry on from. In a past one, the tasks start afresh."""
        checkpoint = self.checkpoint._replace(step=self.checkpoint.step + 1)
        if not self.is_past:
            return checkpoint
        tasks = scheduled([task[2:] for task in checkpoint.tasks], self.serial)
        return checkpoint._replace(tasks=tasks, notes={}, answers={})

    # Beginning a run.

    def begin(self, input: object, defaults: Values) -> None:
        """`defaults` are for the keys that neither the thread nor the input has."""
        self.open()
        self._check_subgraph_config()
        if self.saved and self.path and self.saved.metadata["caller"] == self._metadata["caller"]:
            return None  # The node around this subgraph is running again.
        if isinstance(input, Command) and input == Command():
            raise ValueError(
                "Got a Command that says nothing. An answer cannot be None, so resume with another "
                "value; or to go on without one, pass None itself as the input."
            )
        if self.saved is None and (input is None or getattr(input, "resume", None) is not None):
            where = f"the thread {self.id!r} is empty" if self.id else "there is no checkpointer"
            raise ValueError(f"Got {input!r}, which resumes a run, but {where}.")
        if self.saved and (input is None or isinstance(input, Command)):
            return self._resume(input or Command())
        self._go_back_with_the_caller()
        values = self.checkpoint.values
        if isinstance(input, dict):
            if self.saved is None:
                values = {**values, **self.spec.state.seeds(input), **defaults}
            if self.saver is not None:
                self.spec.state.check(self.spec.keys, values, input)
        start = scheduled([(Send(START, input), None)], self.serial)
        first = self.branched()._replace(values=values, tasks=start, ran=(), notes={}, answers={})
        return self.move(first, "input")

    def _check_subgraph_config(self) -> None:
        if (inner := self._asked_for) is not None:
            inner.open()
            caller = inner.path[0].partition(":")
            tasks = (t for t in self.checkpoint.pending() if caller[2].split(":")[0] in ("", t.id))
            if inner.is_past or not any(task.node == caller[0] for task in tasks):
                raise ValueError(
                    "Got the config of a subgraph's past. A thread goes on from where a subgraph "
                    "waits; to go back, use a checkpoint of the whole thread."
                )

    def _go_back_with_the_caller(self) -> None:
        """A subgraph remembers only those calls that led to where the graph around it stands."""
        around, journal = self._around, self.journal
        if not (around and around.saved and journal and self.saved):
            return
        outer = Journal(journal.saver, journal.thread, around.namespace)
        earlier = (f"{around.namespace}|{id}" for id in outer.tasks_before(around.saved.position))
        callers: set[str] = set()
        for position in journal.positions():
            caller = journal.metadata(position)["caller"]
            while caller not in callers and (one := next(earlier, None)):
                callers.add(one)
            if caller in callers:
                self.saved = (
                    self.saved if position == self.saved.position else journal.load(position)
                )
                self.checkpoint = self.saved.checkpoint
                return
        self.saved, self.checkpoint = None, Checkpoint(self.spec.keys.initial())

    def _resume(self, command: Command) -> None:
        result = self.spec.result(START, Command(update=command.update, goto=command.goto))
        checkpoint = self.branched()
        if gone := {task.node for task in checkpoint.pending()} - self.spec.nodes.keys():
            raise ValueError(
                f"The thread {self.id!r} stopped at the node {min(gone)!r}, which this graph does "
                "not have. Add a node of that name, or pass a new input to start over."
            )
        answers = {} if command.resume is None else self._answers(checkpoint, command.resume)
        checkpoint = checkpoint._replace(answers={**checkpoint.answers, **answers})
        if self.is_past or result.writes or result.goto:
            planned = [task.target for task in checkpoint.tasks]
            more = [(target, None) for target in result.goto if target not in planned]
            checkpoint = checkpoint._replace(
                values=self.spec.keys.merged(checkpoint.values, [result]),
                tasks=[*checkpoint.tasks, *scheduled(more, self.serial, len(planned))],
            )
            self.move(checkpoint, "fork" if self.is_past else "update", [result])
        elif answers and self.journal:
            self.journal.amend({}, answers)
            self.checkpoint = self.checkpoint._replace(answers=checkpoint.answers)

    def _answers(self, checkpoint: Checkpoint, resume: Any) -> Mapping[str, Any]:
        """Which question each answer is for."""
        pending = checkpoint.pending()
        # After a crash or an error, the same answer may come again.
        asked = [each.id for task in pending for each in checkpoint.progress_of(task).questions]
        waiting = [id for id in asked if id not in checkpoint.answers] or asked
        if isinstance(resume, dict) and resume and all(map(_is_id, resume)):
            if unknown := resume.keys() - set(asked):
                raise ValueError(f"No question has the id {min(unknown)!r}. Waiting: {waiting}.")
            return resume
        if not waiting and len(pending) == 1:  # The answer is ready before the question.
            waiting = [question_id(self.address, pending[0], 0)]
        if len(waiting) != 1:
            raise ValueError(
                f"Got one answer, but {len(waiting)} questions are waiting in the thread "
                f"{self.id!r}. "
                + ("Write Command(resume={id: answer})." if waiting else "Pass None or an input.")
            )
        return {waiting[0]: resume}

    # During a run.

    def amend(self, task: Task, note: TaskProgress) -> None:
        if self.journal is not None:
            self.journal.amend({task.id: note}, {})

    def record(self, notes: Mapping[str, TaskProgress]) -> None:
        with self._noting:
            self.checkpoint = self.checkpoint._replace(notes={**self.checkpoint.notes, **notes})

    def advance(self, results: Sequence[Result], source: str = "loop") -> None:
        """Take the superstep, now that all its tasks have finished."""
        after = superstep(self.spec.wiring, self.checkpoint, results, self.serial)
        self.move(after, source, results)


def label_of(spec: GraphSpec, task: Task) -> str:
    """A subgraph is saved for one task, or with `checkpointer=True` for all tasks of its node."""
    return task.node if spec.checkpointer is True else f"{task.node}:{task.id}"


def id_of(position: int) -> str:
    """A checkpoint's id. Ids sort as their checkpoints do."""
    return f"{position:012}"


def question_id(address: tuple[object, ...], task: Task, *place: int) -> str:
    return blake2b(ascii((*address, task.id, *place)).encode(), digest_size=16).hexdigest()


def _is_id(key: object) -> bool:
    return isinstance(key, str) and re.fullmatch("[0-9a-f]{32}", key) is not None
