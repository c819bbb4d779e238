"""A run's checkpoints, as a saver's records. docs/formats.md lists their fields."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from lcel.graph.model.commands import Target
from lcel.graph.model.schemas import Values
from lcel.graph.model.state import TaskResult, Writes
from lcel.graph.model.superstep import Checkpoint, Task, TaskProgress
from lcel.graph.storage.encoding import Json, StorageError
from lcel.graph.storage.holds import Hold, can_append_both
from lcel.graph.storage.patches import patch
from lcel.graph.storage.reading import NamespaceReader, Saved, allowance_after
from lcel.graph.storage.records import beginning, body_of
from lcel.graph.storage.send_links import Link, Sharing
from lcel.graph.storage.shadows import Shadows


class Journal(NamespaceReader):
    """One run's view of one namespace of a thread. `check` raises if it may write no more.

    Each method encodes all that it has before it writes, so a value that cannot be stored leaves
    the thread as it was. A record `may_share_a_commit` if the next one is sure to follow
    before any node or router runs. A SQL saver then commits both at once.
    """

    def __init__(self, hold: Hold, namespace: str, check: Callable[[], None]) -> None:
        super().__init__(hold, namespace)
        self._hold = hold
        self._check = check
        self.shadows: Shadows = Shadows(self._codec)
        self.sharing: Sharing = Sharing({})
        self._waiting: str | None = None
        """The body of a record that goes with the next write."""

    @property
    def end(self) -> int:
        """The position of the next record."""
        return self._records.end + (self._waiting is not None)

    def watch(self, saved: Saved) -> None:
        """Go on from a checkpoint that was loaded, before anything can change its values."""
        self.shadows.watch(saved.checkpoint.values, saved.stored)
        self.sharing = Sharing(saved.checkpoint.values, saved.checkpoint.tasks)

    def save(
        self,
        checkpoint: Checkpoint,
        parent: Saved | None,
        results: Sequence[TaskResult],
        touched: Collection[str],
        metadata: dict[str, Any],
        altered: Sequence[str] = (),
        may_share_a_commit: bool = False,
    ) -> Saved:
        """Add a checkpoint. The keys that are written or `touched` are sure to be looked at."""
        writes = [write for result in results for write in result.writes]
        written = {key for key, _ in writes}.union(touched)
        stored = self.shadows.follow(checkpoint.values, written)
        self.sharing = Sharing(checkpoint.values, checkpoint.tasks)
        record: Json = {
            "parent": None if parent is None else parent.position,
            "step": checkpoint.step,
            "time": _now(),
            "metadata": metadata,
        }
        base = parent if parent and parent.allowance > 0 else None
        if base is None:
            record["values"] = stored
        else:
            record["patch"] = patch(base.stored, stored)
        record |= self._plan(checkpoint)
        record |= self._progress(checkpoint.notes, checkpoint.answers, checkpoint.calls)
        carried = [*checkpoint.finished_notes()]
        if carried:
            record["carried"] = carried
        if altered:
            record["altered"] = altered
        # The results of several tasks are in their notes.
        if len(results) == 1 or (results and metadata["source"] != "loop"):
            with suppress(StorageError):  # A reducer may take what could not be stored itself.
                record["wrote"] = self._encoded_writes(writes, checkpoint.values)
        size = self._append(record, may_share_a_commit)
        allowance = allowance_after(size) if base is None else base.allowance - size
        about = record["parent"], metadata, record["time"]
        return Saved(checkpoint, self.end - 1, *about, stored, allowance, carried)

    def amend(
        self,
        notes: Mapping[str, TaskProgress] = {},
        answers: Mapping[str, Any] = {},
        calls: Mapping[str, Any] = {},
        may_share_a_commit: bool = False,
    ) -> None:
        """Add to what is known of the latest checkpoint's tasks."""
        self._append({"time": _now(), **self._progress(notes, answers, calls)}, may_share_a_commit)

    def withdraw(self, ids: Collection[str]) -> None:
        """Take back the answers to some questions."""
        self._append({"time": _now(), "withdrawn": list(ids)})

    def flush(self) -> None:
        """Commit a record that is waiting, on its own."""
        waiting, self._waiting = self._waiting, None
        if waiting is not None:
            self._hold.append(self._records, waiting, self._check)

    def _append(self, record: Json, may_share_a_commit: bool = False) -> int:
        """Give the record's size, as a reader will find it."""
        body = body_of(record)
        size = len(beginning(self.end, self._hold.life)) + len(body)
        if self._waiting is not None:
            is_its_child = record.get("parent") == self.end - 1
            waiting, self._waiting = self._waiting, None
            if self._hold.append_both(self._records, waiting, body, self._check):
                return size
            self._hold.append(self._records, waiting, self._check)
            if is_its_child:  # A void record may have had the place that was foreseen.
                record["parent"] = self.end - 1
                body = body_of(record)
        if may_share_a_commit and can_append_both(self._hold.saver):
            self._waiting = body
        else:
            self._hold.append(self._records, body, self._check)
        return size

    def _plan(self, checkpoint: Checkpoint) -> Json:
        """The fields that say what runs next."""
        fields: Json = {"tasks": self._encoded_tasks(checkpoint.tasks), "ran": checkpoint.ran}
        if checkpoint.shelved:
            fields["shelved"] = self._encoded_tasks(checkpoint.shelved)
        if checkpoint.arrived:
            fields["arrived"] = sorted(checkpoint.arrived)
        if checkpoint.postponed:
            fields["postponed"] = checkpoint.postponed
        if checkpoint.revision:
            fields["revision"] = checkpoint.revision
        return fields

    def _encoded_tasks(self, tasks: Sequence[Task]) -> list[Json]:
        return [
            [id, node, self._encoded_target(target, self.sharing.links.get(id, ())), router]
            for id, node, target, router in tasks
        ]

    def _encoded_writes(self, writes: Writes, values: Values) -> list[Json]:
        encoded: list[Json] = []
        for key, value in writes:
            if values[key] is value:  # The state has it, so it need not be stored twice.
                encoded.append([key])
            else:
                encoded.append([key, self._codec.encode(value, key)])
        return encoded

    def _encoded_target(self, target: Target, links: Sequence[Link]) -> Json:
        if isinstance(target, str):
            return target
        encoded = self._codec.encode(target, f"The input of {target.node!r}")
        if links:
            encoded["shares"] = [[link.in_the_send, link.in_the_state] for link in links]
        return encoded

    def _progress(
        self,
        notes: Mapping[str, TaskProgress],
        answers: Mapping[str, Any],
        calls: Mapping[str, Any],
    ) -> dict[str, Json]:
        encode = self._codec.encode
        fields: dict[str, Json] = {}
        if notes:
            fields["notes"] = {id: self._encoded_note(note) for id, note in notes.items()}
        if answers:
            fields["answers"] = {id: encode(each, "The answer") for id, each in answers.items()}
        if calls:
            fields["calls"] = {id: encode(each, "A tool's result") for id, each in calls.items()}
        return fields

    def _encoded_note(self, note: TaskProgress) -> Json:
        fields: dict[str, Json] = {}
        if note.result:
            fields["result"] = self._encoded_result(note.result)
        for question in note.questions:
            parts = [self._codec.encode(each, "The interrupt") for each in question]
            fields.setdefault("questions", []).append(parts)
        if note.error:
            fields["error"] = note.error
        return fields

    def _encoded_result(self, result: TaskResult) -> Json:
        def encoded(target: Target) -> Json:
            return self._encoded_target(target, links_of(target))

        encode = self._codec.encode
        links_of = self.sharing.finder(result.writes)
        writes = [[key, encode(value, f"The key {key!r}")] for key, value in result.writes]
        return [result.node, writes, [*map(encoded, result.goto)], [*map(encoded, result.routed)]]


def _now() -> str:
    return datetime.now(UTC).isoformat()
