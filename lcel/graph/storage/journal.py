"""A thread's checkpoints as a saver's records, and back."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from datetime import UTC, datetime
from typing import Any, Final, NamedTuple

from lcel.graph.model.commands import Interrupt, Overwrite, Target
from lcel.graph.model.state import TaskResult, Values, Writes
from lcel.graph.model.superstep import Checkpoint, Task, TaskProgress
from lcel.graph.storage.encoding import Codec, Json, StorageError
from lcel.graph.storage.fingerprints import outline
from lcel.graph.storage.holds import Hold
from lcel.graph.storage.lineage import Lineage
from lcel.graph.storage.patches import is_identical, patch, patched
from lcel.graph.storage.shadows import Shadow

_LEAST_CHAIN: Final = 16_000
"""How many characters of patches may always follow a whole state."""

_KEEPING_NOTHING: Final = Codec(keep=lambda value: None)


class Saved(NamedTuple):
    """A checkpoint, and its place in the thread."""

    checkpoint: Checkpoint
    position: int
    parent: int | None
    metadata: dict[str, Any]
    created_at: str
    stored: Json
    """Its values, encoded."""
    allowance: int
    """How many more characters of patches may follow before the values are stored whole."""


class Journal:
    """One run's view of one namespace of a thread. `check` raises if it may write no more."""

    def __init__(self, hold: Hold, namespace: str, check: Callable[[], None]) -> None:
        self._hold, self._check = hold, check
        own_codec = getattr(hold.saver, "_codec_for_thread", None)
        self._codec: Codec = Codec() if own_codec is None else own_codec(hold.thread)
        self._records = hold.records(namespace)
        self.lineage: Lineage = Lineage(self._records)
        self._shadows: dict[str, Shadow] = {}

    @property
    def end(self) -> int:
        """The position of the next record."""
        return self._records.end

    # Reading what was there when it was opened.

    def metadata(self, position: int) -> Json:
        return self._records[position]["metadata"]

    def load(self, position: int) -> Saved:
        """A checkpoint, from its own record and the later ones that add to its tasks' progress."""
        record, decode = self._records[position], self._codec.decode
        # The sizes are of the last record that has the whole state, and of each patch since.
        stored, (whole, *patches) = self.lineage.stored(position)
        progress = self.lineage.progress(position)
        notes = {id: self._note(each) for id, each in progress.get("notes", {}).items()}
        later = self.lineage.following(position)
        if later and _is_a_lone_step(later) and later["parent"] == position:
            # A lone task has no record of its own, to spare a commit. The next one has its writes.
            id, node, *_ = record["tasks"][0]
            result = TaskResult(node, self._wrote(later, stored))
            notes[id] = TaskProgress(result, notes.get(id, TaskProgress()).questions)
        checkpoint = Checkpoint(
            self._decoded(stored),
            [Task(id, node, decode(to), router) for id, node, to, router in record["tasks"]],
            record["step"],
            record["ran"],
            frozenset(map(tuple, record.get("arrived", ()))),
            notes,
            self._decoded(progress.get("answers", {})),
            self._decoded(progress.get("calls", {})),
        )
        about = record["parent"], record["metadata"], record["time"]
        return Saved(checkpoint, position, *about, stored, _allowance(whole) - sum(patches))

    def _decoded(self, row: Mapping[str, Json]) -> dict[str, Any]:
        return {key: self._codec.decode(each) for key, each in row.items()}

    def _note(self, data: Json) -> TaskProgress:
        decode = self._codec.decode
        questions = [Interrupt(*decode(fields)) for fields in data.get("questions", ())]
        result = TaskResult(*decode(data["result"])) if "result" in data else None
        return TaskProgress(result, questions, data.get("error"))

    def _wrote(self, record: Json, before: Json) -> Writes:
        """What a lone task wrote, which is kept with the next checkpoint. Only a write that went
        through a reducer has a value of its own there."""
        after = record.get("values")
        if after is None:
            after = patched(deepcopy(before), record["patch"])
        writes = []
        for key, *own in record["wrote"]:
            writes.append((key, self._codec.decode(own[0] if own else after[key])))
        return writes

    def questions(self, position: int) -> dict[str, Any]:
        """Every one that the tasks of the latest checkpoint have asked, by its id."""
        return self._decoded(self.lineage.questions(position))

    def came_with(self, position: int, answers: Collection[str]) -> bool:
        """Whether a checkpoint was made by the update of a `Command` that had one of `answers`."""
        record = self._records[position]
        if record["parent"] is None:
            return False
        earlier = self.lineage.progress(record["parent"]).get("answers", {})
        return any(id in answers and id not in earlier for id in record.get("answers", ()))

    def input_before(self, position: int) -> object:
        first = self.lineage.since_the_input(position)[0]
        if first["metadata"]["source"] != "input":
            return None
        [(_, _, send, _)] = first["tasks"]
        return self._codec.decode(send).arg

    def writes_before(self, position: int) -> Writes:
        """All that led to a checkpoint since the last input, without that input itself."""
        _, *steps = self.lineage.since_the_input(position)
        return [write for record in steps[1:] for write in self._all_writes_of(record)]

    def _all_writes_of(self, record: Json) -> Writes:
        if "altered" not in record:
            return self._writes_of(record)
        values = self.load(record["position"]).checkpoint.values
        return [*self._writes_of(record), *overwrites(values, record["altered"])]

    def _writes_of(self, record: Json) -> Writes:
        if "wrote" in record and all(len(each) == 2 for each in record["wrote"]):
            return [(key, self._codec.decode(value)) for key, value in record["wrote"]]
        before = self.load(record["parent"])
        if "wrote" in record:
            return self._wrote(record, before.stored)
        if record["metadata"]["source"] == "loop" and len(before.checkpoint.tasks) > 1:
            return [write for result in before.checkpoint.results() for write in result.writes]
        after = self.load(record["position"])  # Its writes were not kept, so its outcome must do.
        return [
            (key, Overwrite(value))
            for key, value in after.checkpoint.values.items()
            if key not in before.stored or not is_identical(before.stored[key], after.stored[key])
        ]

    # Changes in place.

    def watch(self, saved: Saved) -> None:
        """Before anything can change the values that were loaded."""
        values = saved.checkpoint.values
        self._shadows = {key: Shadow(values[key], saved.stored[key]) for key in values}

    def may_have_changed(self) -> bool:
        """It encodes nothing, so it may be asked while nodes are running."""
        return any(each.is_blind or each.has_changed() for each in self._shadows.values())

    def altered(self, saved: Saved, values: Values) -> list[str]:
        """`changed`, as far as the shadows tell. It is quick enough for every superstep."""
        suspects = [key for key, shadow in self._shadows.items() if shadow.has_changed()]
        return self.changed(saved, {key: values[key] for key in suspects if key in values})

    def unseen(self, saved: Saved, values: Values) -> list[str]:
        """`changed`, of the keys whose shadows cannot tell. Most states have none."""
        blind = [key for key, shadow in self._shadows.items() if shadow.is_blind]
        return self.changed(saved, {key: values[key] for key in blind if key in values})

    def changed(self, saved: Saved, values: Values) -> list[str]:
        """The keys whose values are no longer what `saved` has stored."""

        def differs(key: str, value: object) -> bool:
            if key in self._shadows and self._shadows[key].stands_for(value):
                return False
            stored = saved.stored[key]
            if is_identical(_KEEPING_NOTHING.encode(value, f"The key {key!r}"), stored):
                return False
            # An object that is kept in memory, or was stored in format 1, is encoded otherwise.
            return outline(value) != outline(self._codec.decode(stored))

        changed = [key for key, value in values.items() if differs(key, value)]
        for key in changed:
            self._shadows.pop(key, None)
        return changed

    # Writing. Each method encodes all that it has before it writes, and writes once.

    def save(
        self,
        checkpoint: Checkpoint,
        parent: Saved | None,
        results: Sequence[TaskResult],
        touched: Collection[str],
        metadata: dict[str, Any],
        altered: Sequence[str] = (),
    ) -> Saved:
        """Add a checkpoint. The keys that are written or `touched` are sure to be looked at."""
        writes = [write for result in results for write in result.writes]
        written = {key for key, _ in writes}.union(touched)
        old = parent.stored if parent else {}
        stored = {
            key: self._value(key, value, key in written) for key, value in checkpoint.values.items()
        }
        base = parent if parent and parent.allowance > 0 else None
        above, now = parent.position if parent else None, _now()
        record = {
            "parent": above,
            "step": checkpoint.step,
            "time": now,
            "metadata": metadata,
            **({"patch": patch(old, stored)} if base else {"values": stored}),
            "tasks": [
                [id, node, self._target(to), router] for id, node, to, router in checkpoint.tasks
            ],
            "ran": checkpoint.ran,
            **({"arrived": sorted(checkpoint.arrived)} if checkpoint.arrived else {}),
            **self._progress(checkpoint.notes, checkpoint.answers, checkpoint.calls),
        }
        if altered:
            record["altered"] = altered
        # The results of several tasks are in their notes.
        if len(results) == 1 or (results and metadata["source"] != "loop"):
            with suppress(StorageError):  # A reducer may take what could not be stored itself.
                record["wrote"] = [*self._encoded_writes(writes, checkpoint.values)]
        size = self._hold.append(self._records, record, self._check)
        allowance = base.allowance - size if base else _allowance(size)
        return Saved(checkpoint, self.end - 1, above, metadata, now, stored, allowance)

    def amend(
        self,
        notes: Mapping[str, TaskProgress] = {},
        answers: Mapping[str, Any] = {},
        calls: Mapping[str, Any] = {},
    ) -> None:
        """Add to what is known of the latest checkpoint's tasks."""
        record = {"time": _now(), **self._progress(notes, answers, calls)}
        self._hold.append(self._records, record, self._check)

    def withdraw(self, ids: Collection[str]) -> None:
        """Take back the answers to some questions."""
        self._hold.append(self._records, {"time": _now(), "withdrawn": list(ids)}, self._check)

    def _value(self, key: str, value: Any, is_written: bool) -> Json:
        if key not in self._shadows:
            self._shadows[key] = Shadow(None, None)
        return self._shadows[key].follow(value, is_written, self._codec, f"The key {key!r}")

    def _encoded_writes(self, writes: Writes, values: Values) -> Iterator[Json]:
        for key, value in writes:
            yield [key] if values[key] is value else [key, self._codec.encode(value, key)]

    def _target(self, target: Target) -> Json:
        return self._codec.encode(target, f"The input of {getattr(target, 'node', target)!r}")

    def _progress(
        self,
        notes: Mapping[str, TaskProgress],
        answers: Mapping[str, Any],
        calls: Mapping[str, Any],
    ) -> dict[str, Json]:
        encode = self._codec.encode
        progress = {
            "notes": {id: self._encoded_note(note) for id, note in notes.items()},
            "answers": {id: encode(each, "The answer") for id, each in answers.items()},
            "calls": {id: encode(each, "A tool's result") for id, each in calls.items()},
        }
        return {name: part for name, part in progress.items() if part}

    def _encoded_note(self, note: TaskProgress) -> Json:
        encode, result = self._codec.encode, note.result
        fields: dict[str, Json] = {}
        if result:
            writes = [[key, encode(value, f"The key {key!r}")] for key, value in result.writes]
            goto, routed = [*map(self._target, result.goto)], [*map(self._target, result.routed)]
            fields["result"] = [result.node, writes, goto, routed]
        for question in note.questions:
            parts = [encode(each, "The interrupt") for each in question]
            fields.setdefault("questions", []).append(parts)
        if note.error:
            fields["error"] = note.error
        return fields


def _allowance(size_of_whole: int) -> int:
    return max(2 * size_of_whole, _LEAST_CHAIN)


def _now() -> str:
    return datetime.now(UTC).isoformat()


def overwrites(values: Values, keys: Sequence[str]) -> Writes:
    return [(key, Overwrite(values[key])) for key in keys]


def _is_a_lone_step(record: Json) -> bool:
    return "wrote" in record and record["metadata"]["source"] == "loop"
