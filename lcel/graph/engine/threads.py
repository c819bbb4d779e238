"""A thread: where a run stands, each way that this changes, and saving every change."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Collection, Mapping, Sequence
from hashlib import blake2b
from threading import Lock
from typing import Any, Final, TypeVar

from lcel.base.config import Scope
from lcel.concurrency.cancel import Cancelled, current_token
from lcel.concurrency.effects import Effect, Program, at_once
from lcel.graph.engine.answers import addressed
from lcel.graph.engine.questions import Asked
from lcel.graph.engine.spec import GraphSpec
from lcel.graph.model.commands import START, Command, Send
from lcel.graph.model.copies import detached
from lcel.graph.model.state import TaskResult, Values
from lcel.graph.model.superstep import Checkpoint, Task, TaskProgress, scheduled, superstep
from lcel.graph.storage.encoding import StorageError
from lcel.graph.storage.holds import Hold
from lcel.graph.storage.journal import Journal, Saved, overwrites
from lcel.graph.storage.lineage import FORGOTTEN_CALLER
from lcel.graph.storage.records import FORMER_LIFE
from lcel.graph.storage.savers import Saver
from lcel.graph.storage.waiting import storing

T = TypeVar("T")

SUBGRAPH_KEYS: Final = frozenset({"caller", "place"})
"""What a subgraph keeps in its metadata for itself."""


class ThreadState:
    """Without a `saver` it lasts for one run. A subgraph's has a `path`, and names its caller."""

    def __init__(
        self, spec: GraphSpec, saver: Saver | None, id: str | None, path: tuple[str, ...] = ()
    ) -> None:
        self.spec: GraphSpec = spec
        self.saver: Saver | None = saver
        self.id: str | None = id
        self.path: tuple[str, ...] = path
        self.namespace: str = "|".join(path)
        self.metadata: dict[str, Any] = {}
        self._wanted: object = None
        self._around: ThreadState | None = None
        self._asked_for: ThreadState | None = None
        self.serial: int = 0
        """A number that no task of this thread has in its id yet."""
        self._hold: Hold | None = None
        self.journal: Journal | None = None
        self.saved: Saved | None = None
        self.is_past: bool = False
        self._noting = Lock()
        self.checkpoint: Checkpoint = Checkpoint(spec.keys.initial())
        self.is_taken_up: bool = False
        """Whether an earlier run may have begun the tasks of the checkpoint."""
        self.asked: Asked | None = None
        """The questions of those earlier runs."""
        self.touched: set[str] = set()
        """The keys that may have changed in place since the checkpoint."""
        self._finished: dict[str, TaskProgress] = {}
        self._unsaved: dict[str, TaskProgress] = {}
        """Of the tasks that run side by side: those that have finished, and those held back."""
        self.start: object = None
        self.written: list[tuple[str, Any]] = []
        """Of a subgraph: its input, and what it has written since."""
        self._token, self._is_over = current_token(), False
        self.stop_with_the_caller: Callable[[], None] | None = None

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
        thread.metadata = {k: v for k, v in metadata if type(v) in (str, int, float, bool)}
        return thread

    def outermost(self, spec: GraphSpec) -> ThreadState:
        """The whole thread, which is what goes on when a run is given a subgraph's config."""
        if not self.path:
            return self
        whole = ThreadState(spec, self.saver, self.id)
        whole.metadata, whole._asked_for = {**self.metadata}, self
        return whole

    def inside(self, task: Task, spec: GraphSpec, label: str) -> ThreadState:
        """The thread of a subgraph, which `task` calls."""
        saver = None if spec.checkpointer is False else self.saver
        inner = ThreadState(spec, saver, self.id, (*self.path, label))
        inner.metadata["caller"] = self.name_of(task)
        inner._around, inner._hold = self, self._hold
        return inner

    def journal_inside(self, label: str) -> Journal:
        return self._journal("|".join((*self.path, label)))

    def _journal(self, namespace: str) -> Journal:
        assert self._hold is not None
        return Journal(self._hold, namespace, self.stop_if_given_up)

    def name_of(self, task: Task) -> str:
        return f"{self.namespace}|{task.id}"

    def id_for(self, task: Task, *turn: object) -> str:
        """That of a question or a tool call. No other thread has it, nor a successor of this."""
        life = () if self._hold is None or self.is_former else (self._hold.life,)
        text = ascii((self.id, self.namespace, task.id, *turn, *life))
        return blake2b(text.encode(), digest_size=16).hexdigest()

    @property
    def is_former(self) -> bool:
        """Whether it was begun in format 1."""
        return self._hold is not None and self._hold.life == FORMER_LIFE

    def wait(self, method: Callable[..., T], *args: object) -> Effect[T]:
        """A call of one of the methods below. Only a saver makes them block."""
        return at_once(method, *args) if self.saver is None else storing(self.saver, method, *args)

    def held(self) -> Program[None]:
        """Keep other runs off the thread until `end`. A subgraph has the hold of its caller."""
        if self.saver is not None and self.id is not None and self._around is None:
            self._hold = Hold(self.saver, self.id)
            # An async stream that is dropped after its event loop is never closed.
            weakref.finalize(self, self._hold.close_soon).atexit = False
            yield from self._hold.taken(self.wait)

    def read(self) -> None:
        """Open the thread only to look at it."""
        try:
            self._look()
        except StorageError:  # It may have been pruned or deleted between two of its records.
            self._look()

    def _look(self) -> None:
        assert self.saver is not None and self.id is not None
        self._hold = Hold(self.saver, self.id)
        self._hold.look()
        self._load()

    def open(self) -> None:
        """Once it is held."""
        if self._hold is None or self.saver is None:
            return
        try:
            self._load()
        except StorageError:  # It may have been pruned just before the hold began.
            if self._around is not None:
                raise
            self._hold.look_again()
            self._load()
        if self.journal is not None and self.saved is not None:
            self.journal.watch(self.saved)

    def _load(self) -> None:
        self.journal = journal = self._journal(self.namespace)
        self.serial, positions = journal.end, journal.lineage.positions
        position = latest = next(positions(), None)
        if self._wanted is not None:
            position = next((p for p in positions() if id_of(p) == self._wanted), None)
            if position is None:
                raise ValueError(f"The thread {self.id!r} has no checkpoint {self._wanted!r}.")
        if position is not None:
            self.saved, self.is_past = journal.load(position), position != latest
            self.checkpoint = self.saved.checkpoint
            for key in SUBGRAPH_KEYS & self.saved.metadata.keys() if self.path else ():
                self.metadata.setdefault(key, self.saved.metadata[key])

    def move(
        self,
        checkpoint: Checkpoint,
        source: str,
        results: Sequence[TaskResult] = (),
        altered: Sequence[str] = (),
    ) -> None:
        """Go to `checkpoint`, whose values are the last one's after `results`."""
        self.checkpoint, self.is_past = checkpoint, False
        self.serial += 1
        if self.journal is not None:
            metadata = {**self.metadata, "source": source}
            self.saved = self.journal.save(
                checkpoint, self.saved, results, self.touched, metadata, altered
            )
            self.serial = self.journal.end
        self.touched.clear()

    def branched(self) -> Checkpoint:
        """The checkpoint to carry on from. In a past one, the tasks start afresh."""
        checkpoint = self.checkpoint._replace(step=self.checkpoint.step + 1)
        if not self.is_past:
            return checkpoint
        tasks = scheduled([task[2:] for task in checkpoint.tasks], self.serial)
        return checkpoint._replace(tasks=tasks, notes={}, answers={}, calls={})

    # Beginning a run.

    def begin(self, input: object, defaults: Values) -> None:
        """`defaults` are for the keys that neither the thread nor the input has."""
        self.open()
        self._check_subgraph_config()
        if self.saved and self.path and self.saved.metadata["caller"] == self.metadata["caller"]:
            return self._rejoin(self.saved)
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
                self.spec.state.check(self.spec.keys, values, [TaskResult(START, [*input.items()])])
        self.start = detached(input, records=False) if self.path else None
        start = scheduled([(Send(START, input), None)], self.serial)
        before = self.branched()
        return self.move(Checkpoint(values, start, before.step, (), before.arrived), "input")

    def _rejoin(self, saved: Saved) -> None:
        """The node around this subgraph is running again."""
        assert self.journal is not None
        self.is_taken_up = True
        self.start = self.journal.input_before(saved.position)
        self.written += self.journal.writes_before(saved.position)

    def _check_subgraph_config(self) -> None:
        if (inner := self._asked_for) is not None:
            inner.read()
            caller = inner.path[0].partition(":")
            tasks = (t for t in self.checkpoint.pending() if caller[2].split(":")[0] in ("", t.id))
            if inner.is_past or not any(task.node == caller[0] for task in tasks):
                raise ValueError(
                    "Got the config of a subgraph's past. A thread goes on from where a subgraph "
                    "waits; to go back, use a checkpoint of the whole thread."
                )

    def _go_back_with_the_caller(self) -> None:
        """A subgraph remembers only those calls that led to where the graph around it stands.

        After three turns of a chat, a user goes back to the first and asks again. The subgraph's
        latest checkpoint is then from a future that did not happen. So take its newest one whose
        calling task is among the ancestors of the outer graph's checkpoint.
        """
        around, journal = self._around, self.journal
        if not (around and around.saved and journal and self.saved):
            return
        outer = around._journal_as_it_is_now().lineage
        earlier = (f"{around.namespace}|{id}" for id in outer.tasks_before(around.saved.position))
        callers = {FORGOTTEN_CALLER}  # After pruning, the one checkpoint that is left has this.
        for position in journal.lineage.positions():
            caller = journal.metadata(position)["caller"]
            # Read the outer history only as far back as needed, which is mostly one turn.
            while caller not in callers and (one := next(earlier, None)):
                callers.add(one)
            if caller in callers:
                if position != self.saved.position:
                    self.saved = journal.load(position)
                    journal.watch(self.saved)
                self.checkpoint = self.saved.checkpoint
                return
        self.saved = None  # None of its calls led here, so it starts with no memory.
        self.checkpoint = Checkpoint(self.spec.keys.initial())

    def _journal_as_it_is_now(self) -> Journal:
        assert self.saver is not None and self.id is not None
        hold = Hold(self.saver, self.id)
        hold.look()
        return Journal(hold, self.namespace, self.stop_if_given_up)

    def _resume(self, command: Command) -> None:
        result = self.spec.result(START, Command(update=command.update, goto=command.goto))
        checkpoint = self.branched()
        gone = {task.node for task in checkpoint.pending()} - self.spec.nodes.keys()
        if gone:
            raise ValueError(
                f"The thread {self.id!r} stopped at the node {min(gone)!r}, which this graph does "
                "not have. Add a node of that name, or pass a new input to start over."
            )
        answers = {} if command.resume is None else addressed(command.resume, checkpoint, self.id)
        # An error tells that no run is acting on an answer, which is about to become untrue.
        notes = {
            id: note._replace(error=None)
            for id, note in checkpoint.notes.items()
            if note.error and answers
        }
        checkpoint = checkpoint._replace(
            notes={**checkpoint.notes, **notes}, answers={**checkpoint.answers, **answers}
        )
        assert self.journal is not None and self.saved is not None
        if not self.is_past:
            self.is_taken_up, self.asked = True, Asked(self.journal.questions(self.saved.position))
        self.spec.state.check(self.spec.keys, checkpoint.values, [result])
        if self.is_past or result.writes or result.goto:
            planned = [task.target for task in checkpoint.tasks]
            more = [(target, None) for target in result.goto if target not in planned]
            checkpoint = checkpoint._replace(
                values=self.spec.keys.merged(checkpoint.values, [result]),
                tasks=[*checkpoint.tasks, *scheduled(more, self.serial, len(planned))],
            )
            self.move(checkpoint, "fork" if self.is_past else "update", [result])
        elif answers:
            self.journal.amend(notes, answers)
            self.checkpoint = checkpoint._replace(step=self.checkpoint.step)
        elif self._hold is not None and self._around is None:
            self._hold.confirm_unchanged()  # No write has shown it, and a node is about to run.

    # During a run.

    def stop_if_given_up(self) -> None:
        """Once its call has ended, timed out or been cancelled, a run changes nothing more."""
        if self._is_over or self._token.is_cancelled:
            raise Cancelled
        if self.stop_with_the_caller is not None:
            self.stop_with_the_caller()

    def amend(self, task: Task, note: TaskProgress) -> None:
        if self.journal is not None:
            self.journal.amend({task.id: note})

    def finish(self, task: Task, note: TaskProgress) -> None:
        """Save the result of one of several tasks, unless the state has changed in place.

        That change may be the task's, and would be lost if the task counted as done without it.
        A `Send` is not given the state, and a look for each of many would take quadratic time.
        """
        if self.journal is None:
            return
        self._finished[task.id] = note
        if isinstance(task.target, str) and self.journal.may_have_changed():
            self._unsaved[task.id] = note
        else:
            self.journal.amend({task.id: note})

    def caught_up(self) -> Program[None]:
        """Once tasks that ran side by side have all stopped, save the results held back."""
        if self._finished:
            yield self.wait(self._catch_up)

    def _catch_up(self) -> None:
        finished, self._finished = self._finished, {}
        unsaved, self._unsaved = self._unsaved, {}
        self.record(finished)
        checkpoint = self.checkpoint
        is_whole = not checkpoint.pending()
        sent = (task.id for task in checkpoint.tasks if isinstance(task.target, Send))
        if not unsaved and (is_whole or finished.keys().isdisjoint(sent)):
            return
        assert self.journal is not None
        changed = self._changed_in_place()
        if changed and is_whole:
            self._save_changes(checkpoint, changed)
        elif changed:
            again = [task.node for task in checkpoint.tasks if task.id in unsaved]
            raise _unfinished_change(changed[0], again)
        elif unsaved:
            self.journal.amend(unsaved)

    def record(self, notes: Mapping[str, TaskProgress]) -> None:
        with self._noting:
            self.checkpoint = self.checkpoint._replace(notes={**self.checkpoint.notes, **notes})

    def keep_call(self, id: str, output: object) -> None:
        """Save what a tool call has given, or what a call under `asyncio.gather` is known by."""
        if self.journal is not None:
            self.journal.amend(calls={id: output})
        with self._noting:
            self.checkpoint = self.checkpoint._replace(calls={**self.checkpoint.calls, id: output})

    def withdraw(self, ids: Collection[str]) -> None:
        """Open the questions again whose answers a node has refused.

        An update that came with one of them is taken back too, since it will be sent again.
        """
        assert self.journal is not None and self.saved is not None
        answers = {id: each for id, each in self.checkpoint.answers.items() if id not in ids}
        self.checkpoint = self.checkpoint._replace(answers=answers)
        stored, parent = self._journal_as_it_is_now(), self.saved.parent
        if parent is not None and stored.came_with(self.saved.position, ids):
            before = stored.load(parent).checkpoint.values
            self.move(self.branched()._replace(values=before), "update")
        else:
            self.journal.withdraw(ids)

    def advance(self, results: Sequence[TaskResult], source: str = "loop") -> None:
        """Take the superstep, now that all its tasks have finished."""
        if len(results) > 1:  # Each has been checked, but only on its own.
            self.spec.state.check(self.spec.keys, self.checkpoint.values, results)
        altered = []
        if self.journal is not None and self.saved is not None:
            unseen = self.journal.unseen(self.saved, self.checkpoint.values)
            self.touched.update(unseen)
            if self.path:  # Its parent must hear of them too.
                altered = unseen + self.journal.altered(self.saved, self.checkpoint.values)
        after = superstep(self.spec.wiring, self.checkpoint, results, self.serial)
        self.move(after, source, results, altered)
        self.is_taken_up, self.asked = False, None
        if self.path:
            self.written += [
                write for each in results if each.node != START for write in each.writes
            ]
            self.written += overwrites(after.values, altered)

    # Ending a run.

    def settle(self) -> None:
        """Save what nodes have changed in place, so that the run shows only what is stored."""
        if self.journal is None or self.saved is None:
            return
        changed = self._changed_in_place()
        if changed and self.checkpoint.notes:
            raise _unfinished_change(changed[0])
        if changed:
            self._save_changes(self.branched(), changed)
        self.confirm()

    def _changed_in_place(self) -> list[str]:
        """Without the keys that a finished task replaces anyway."""
        assert self.journal is not None and self.saved is not None
        checkpoint, keys = self.checkpoint, self.spec.keys
        written = {key for result in checkpoint.results() for key, _ in result.writes}
        return [
            key
            for key in self.journal.changed(self.saved, checkpoint.values)
            if key not in written or keys[key].reducer is not None
        ]

    def _save_changes(self, checkpoint: Checkpoint, changed: Sequence[str]) -> None:
        writes = overwrites(checkpoint.values, changed)
        self.move(checkpoint, "update", [TaskResult(START, writes)])
        self.written += writes

    def confirm(self) -> None:
        """After the last write. The thread is free before a reader hears that it has paused."""
        if self._hold is not None:
            self._hold.confirm()
            if self._around is None:
                self._hold.close()

    def end(self, may_wait: bool = True) -> Effect[None] | None:
        """However the run has ended. It gives the wait for its last write, if it needs one."""
        self._is_over = True
        hold = self._hold
        if self._around is not None or hold is None or not hold.is_open:
            return None
        if may_wait:
            return self.wait(hold.close)
        hold.close_soon()
        return None


def _unfinished_change(key: str, again: Sequence[str] = ()) -> StorageError:
    """If the node that has paused or failed made the change, it will make it again."""
    repeated = f" If the thread goes on, {again} will run again." if again else ""
    return StorageError(
        f"The key {key!r} was changed in place before a pause or an error, so the change cannot "
        f"be saved. Leave the state as it is, and return a changed copy as an update.{repeated}"
    )


def label_of(spec: GraphSpec, task: Task) -> str:
    """A subgraph is saved for one task, or with `checkpointer=True` for all tasks of its node."""
    return task.node if spec.checkpointer is True else f"{task.node}:{task.id}"


def id_of(position: int) -> str:
    """A checkpoint's id. Ids sort as their checkpoints do."""
    return f"{position:012}"
