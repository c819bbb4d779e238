"""A thread: where a run stands, and saving each step that it takes from there.

`starts.py` has the ways in which a run begins, and `changes.py` what nodes change in place.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable, Mapping, Sequence
from hashlib import blake2b
from threading import Lock
from typing import Any, Final, TypeVar

from lcel.base.config import Scope
from lcel.concurrency.cancel import Cancelled, current_token
from lcel.concurrency.effects import Effect, Program, at_once
from lcel.graph.engine.questions import Asked
from lcel.graph.engine.spec import GraphSpec
from lcel.graph.model.commands import START
from lcel.graph.model.state import TaskResult
from lcel.graph.model.superstep import Checkpoint, Task, TaskProgress, afresh, superstep
from lcel.graph.storage.encoding import StorageError
from lcel.graph.storage.holds import Hold
from lcel.graph.storage.journal import Journal
from lcel.graph.storage.reading import NamespaceReader, Saved, overwrites
from lcel.graph.storage.records import FORMAT_1_LIFE
from lcel.graph.storage.savers import Saver
from lcel.graph.storage.shadows import Shadow
from lcel.graph.storage.waiting import storing

T = TypeVar("T")

SUBGRAPH_KEYS: Final = frozenset({"caller", "place", "revision"})
"""What a subgraph keeps in its metadata for itself."""


class ThreadState:
    """Without a `saver` it lasts for one run. A subgraph's has a `path`, and names its caller."""

    def __init__(
        self, spec: GraphSpec, saver: Saver | None, id: str | None, path: tuple[str, ...] = ()
    ) -> None:
        # Which thread it is.
        self.spec: GraphSpec = spec
        self.saver: Saver | None = saver
        self.id: str | None = id
        self.path: tuple[str, ...] = path
        self.namespace: str = "|".join(path)
        self.metadata: dict[str, Any] = {}
        self.checkpoint_id: object = None
        """The one to open it at, in place of the latest."""
        self.around: ThreadState | None = None
        """The thread of the graph which has called this one."""
        self.asked_for: ThreadState | None = None
        """The subgraph whose config the run was given."""

        # Where it stands.
        self.checkpoint: Checkpoint = Checkpoint(spec.keys.initial())
        self._noting = Lock()
        self.serial: int = 0
        """A number that no task of this thread has in its id yet."""
        self.is_taken_up: bool = False
        """Whether an earlier run may have begun the tasks of the checkpoint."""
        self.asked: Asked | None = None
        """The questions of those earlier runs."""
        self.touched: set[str] = set()
        """The keys that may have changed in place since the checkpoint."""
        self.start: object = None
        self.written: list[tuple[str, Any]] = []
        """A subgraph's input, and what it has written since."""

        # What is saved of it.
        self.hold: Hold | None = None
        self.journal: Journal | None = None
        self.saved: Saved | None = None
        self.is_past: bool = False
        """Whether the thread has a newer checkpoint than `saved`."""

        # When it must stop.
        self._token = current_token()
        self._is_over = False
        self.stop_with_the_caller: Callable[[], None] | None = None

    @classmethod
    def of(cls, spec: GraphSpec, scope: Scope) -> ThreadState:
        """The thread and the checkpoint that a config names."""
        given = scope.get("configurable", {})
        saver = spec.checkpointer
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
        thread.checkpoint_id = given.get("checkpoint_id")
        # A config may carry any object, and must not make the run fail at its first write.
        metadata = scope.get("metadata", {}).items()
        thread.metadata = {k: v for k, v in metadata if type(v) in (str, int, float, bool)}
        return thread

    def outermost(self, spec: GraphSpec) -> ThreadState:
        """The whole thread, which is what goes on when a run is given a subgraph's config."""
        if not self.path:
            return self
        whole = ThreadState(spec, self.saver, self.id)
        whole.metadata = {**self.metadata}
        whole.asked_for = self
        return whole

    def inside(self, task: Task, spec: GraphSpec, label: str) -> ThreadState:
        """The thread of a subgraph, which `task` calls."""
        saver = None if spec.checkpointer is False else self.saver
        inner = ThreadState(spec, saver, self.id, (*self.path, label))
        inner.metadata["caller"] = self.name_of(task)
        if self.checkpoint.revision:
            inner.metadata["revision"] = self.checkpoint.revision
        inner.around = self
        inner.hold = self.hold
        return inner

    def name_of(self, task: Task) -> str:
        return f"{self.namespace}|{task.id}"

    def id_for(self, task: Task, *turn: object) -> str:
        """The id of a question or a tool call. No other thread has it, nor a later life of this."""
        # Questions that wait in format 1 have ids without a life.
        life = () if self.hold is None or self.is_format_1 else (self.hold.life,)
        text = ascii((self.id, self.namespace, task.id, *turn, *life))
        return blake2b(text.encode(), digest_size=16).hexdigest()

    def id_of(self, position: int) -> str:
        """A checkpoint's id. Ids sort as their checkpoints do, and a successor has other ones."""
        assert self.hold is not None
        return f"{position:012}" if self.is_format_1 else f"{position:012}-{self.hold.life}"

    @property
    def is_format_1(self) -> bool:
        """Whether it was begun in format 1."""
        return self.hold is not None and self.hold.life == FORMAT_1_LIFE

    def wait(self, call: Callable[..., T], *args: object) -> Effect[T]:
        """A call that reads or writes this thread. Only a saver makes it block."""
        if self.saver is None:
            return at_once(call, *args)
        return storing(self.saver, call, *args)

    # Opening it.

    def held(self) -> Program[None]:
        """Keep other runs off the thread until `end`. A subgraph has the hold of its caller."""
        if self.saver is not None and self.id is not None and self.around is None:
            self.hold = Hold(self.saver, self.id)
            # An async stream that is dropped after its event loop is never closed.
            weakref.finalize(self, self.hold.close_soon).atexit = False
            yield from self.hold.taken(self.wait)

    def open(self) -> None:
        """Once it is held."""
        if self.hold is None or self.saver is None:
            return
        try:
            self._load()
        except StorageError:  # It may have been pruned just before the hold began.
            if self.around is not None:
                raise
            self.hold.look_again()
            self._load()
        if self.journal is not None and self.saved is not None:
            self.journal.watch(self.saved)

    def read(self) -> None:
        """Open the thread only to look at it."""
        try:
            self.hold = self._look()
            self._load()
        except StorageError:  # It may have been pruned or deleted between two of its records.
            self.hold = self._look()
            self._load()

    def as_it_is_now(self) -> NamespaceReader:
        """`journal` reads only what was there when the run began. This has the run's writes too."""
        return NamespaceReader(self._look(), self.namespace)

    def reader_inside(self, label: str) -> NamespaceReader:
        assert self.hold is not None
        return NamespaceReader(self.hold, "|".join((*self.path, label)))

    def _look(self) -> Hold:
        assert self.saver is not None and self.id is not None
        hold = Hold(self.saver, self.id)
        hold.look()
        return hold

    def _load(self) -> None:
        assert self.hold is not None
        self.journal = journal = Journal(self.hold, self.namespace, self.stop_if_given_up)
        self.serial = journal.end
        position = latest = journal.lineage.latest()
        if self.checkpoint_id is not None:
            position = self._position_asked_for(journal)
        if position is None:
            return
        self.saved = journal.load(position)
        self.checkpoint = self.saved.checkpoint
        self.is_past = position != latest
        if self.path:  # An edit from outside has no caller of its own, and must keep the last.
            for key in SUBGRAPH_KEYS & self.saved.metadata.keys():
                self.metadata.setdefault(key, self.saved.metadata[key])

    def _position_asked_for(self, reader: NamespaceReader) -> int:
        for position in reader.lineage.positions():
            if self.id_of(position) == self.checkpoint_id:
                return position
        raise ValueError(f"The thread {self.id!r} has no checkpoint {self.checkpoint_id!r}.")

    # From one checkpoint to the next.

    def move(
        self,
        checkpoint: Checkpoint,
        source: str,
        results: Sequence[TaskResult] = (),
        altered: Sequence[str] = (),
        may_share_a_commit: bool = False,
    ) -> None:
        """Go to `checkpoint`, whose values are the last one's after `results`."""
        self.checkpoint = checkpoint
        self.is_past = False
        self.serial += 1
        if self.journal is not None:
            metadata = {**self.metadata, "source": source}
            self.saved = self.journal.save(
                checkpoint, self.saved, results, self.touched, metadata, altered, may_share_a_commit
            )
            self.serial = self.journal.end
        self.touched.clear()

    def branched(self) -> Checkpoint:
        """The checkpoint to carry on from. In a past one, the tasks start afresh."""
        checkpoint = self.checkpoint
        if self.saved and self.is_past:
            checkpoint = afresh(self.saved.as_it_was_made(), self.serial)
        return checkpoint._replace(step=checkpoint.step + 1)

    def advance(self, results: Sequence[TaskResult], source: str = "loop") -> None:
        """Take the superstep, now that all its tasks have finished."""
        if len(results) > 1:  # Each has been checked, but only on its own.
            self.spec.check(self.checkpoint.values, results)
        try:
            altered = () if self.journal is None else self._altered(self.journal)
            after = superstep(self.spec.wiring, self.checkpoint, results, self.serial)
            self.move(after, source, results, altered)
        except BaseException:  # Also Ctrl-C in a reducer.
            self.flush()
            raise
        self.is_taken_up = False
        self.asked = None
        if self.path:
            for result in results:
                if result.node != START:
                    self.written += result.writes
            self.written += overwrites(after.values, altered)

    def _altered(self, journal: Journal) -> Sequence[str]:
        """Find what the superstep has changed in place, and give the keys to tell a parent of."""
        if self.path:
            return journal.shadows.changed(self.checkpoint.values, Shadow.may_have_changed)
        # Saving notices by itself all that the shadows can see.
        journal.shadows.changed(self.checkpoint.values, Shadow.is_blind)
        return ()

    # Within a superstep, where several threads may call.

    def note_in_memory(self, notes: Mapping[str, TaskProgress]) -> None:
        """Put in the checkpoint how far some tasks have come. `save_note` is what saves that."""
        with self._noting:
            self.checkpoint = self.checkpoint._replace(notes={**self.checkpoint.notes, **notes})

    def save_note(self, task: Task, note: TaskProgress) -> None:
        """Save how far a task has come."""
        if self.journal is not None:
            self.journal.amend({task.id: note})

    def save_call(self, id: str, output: object, may_share_a_commit: bool = False) -> None:
        """Save what a tool call has given, or the mark of a subgraph's input."""
        if self.journal is not None:
            self.journal.amend(calls={id: output}, may_share_a_commit=may_share_a_commit)
        with self._noting:
            self.checkpoint = self.checkpoint._replace(calls={**self.checkpoint.calls, id: output})

    def flush(self) -> None:
        """A write has failed to come about, so save any record that was waiting for it."""
        if self.journal is not None:
            self.journal.flush()

    # Ending a run.

    def stop_if_given_up(self) -> None:
        """Once its call has ended, timed out or been cancelled, a run changes nothing more."""
        if self._is_over or self._token.is_cancelled:
            raise Cancelled
        if self.stop_with_the_caller is not None:
            self.stop_with_the_caller()

    def confirm(self) -> None:
        """After the last write. The thread is free before a reader hears that it has paused."""
        if self.hold is not None:
            self.hold.require_not_deleted()
            if self.around is None:
                self.hold.close()

    def end(self, may_block: bool = True) -> Effect[None] | None:
        """However the run has ended. It gives the wait for its last write, if it needs one."""
        self._is_over = True
        hold = self.hold
        if self.around is not None or hold is None or not hold.is_open:
            return None
        if may_block:
            return self.wait(hold.close)
        hold.close_soon()
        return None


def label_of(spec: GraphSpec, task: Task) -> str:
    """A subgraph is saved for one task, or with `checkpointer=True` for all tasks of its node."""
    return task.node if spec.remembers else f"{task.node}:{task.id}"
