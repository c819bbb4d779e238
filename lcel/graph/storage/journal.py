"""A thread's checkpoints as a saver's records, and back.

A record either is a checkpoint, or adds notes, answers and tool calls to the latest one. A
checkpoint holds a patch to its parent's values, or now and then the whole, so that both writing
and reading stay in proportion to the state.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from datetime import UTC, datetime
from itertools import takewhile
from typing import Any, Final, NamedTuple

from lcel.graph.model.commands import Interrupt, Overwrite, Target
from lcel.graph.model.state import Result, Values, Writes
from lcel.graph.model.superstep import Checkpoint, Task, TaskProgress
from lcel.graph.storage.encoding import MESSAGES, TAG, Codec, Json, StorageError
from lcel.graph.storage.fingerprints import outline
from lcel.graph.storage.patches import is_identical, patch, patched
from lcel.graph.storage.records import Hold
from lcel.graph.storage.savers import codec_for

_LEAST_CHAIN: Final = 16_000
"""How many characters of patches may always follow a whole state."""

_IMMUTABLE: Final = frozenset({str, *MESSAGES})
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
        self._codec = codec_for(hold.saver, hold.thread)
        self._records = hold.records(namespace)
        self._read = self._records.end
        self._items: dict[str, tuple[list[object], list[Json]]] = {}

    @property
    def end(self) -> int:
        """The position of the next record."""
        return self._records.end

    # Reading what was there when it was opened.

    def positions(self) -> Iterator[int]:
        """Those of the checkpoints, newest first."""
        return (at for at in reversed(range(self._read)) if "tasks" in self._records[at])

    def metadata(self, position: int) -> Json:
        return self._records[position]["metadata"]

    def tasks_before(self, position: int) -> Iterator[str]:
        """The ids of the tasks that led to a checkpoint, newest first. A fork starts its afresh."""
        is_fork = True
        for at in self.positions():
            if at == position:
                record = self._records[at]
                yield from () if is_fork else (task[0] for task in record["tasks"])
                if (position := record["parent"]) is None:
                    return
                is_fork = False
            else:
                is_fork = True

    def load(self, position: int) -> Saved:
        chain = [record := self._records[position]]
        while "values" not in chain[-1]:
            chain.append(self._parent(chain[-1]))
        sizes = [len(self._records.text(each["position"])) for each in chain]
        stored = chain.pop()["values"]
        for each in reversed(chain):
            stored = patched(stored, each["patch"])
        decode = self._codec.decode
        notes, answers, calls = dict[str, TaskProgress](), dict[str, Any](), dict[str, Any]()
        for later in self._from(position):
            if "tasks" not in later or later["position"] == position:
                notes |= {id: self._note(each) for id, each in later.get("notes", {}).items()}
                answers |= {id: decode(each) for id, each in later.get("answers", {}).items()}
                calls |= {id: decode(each) for id, each in later.get("calls", {}).items()}
                for id in later.get("withdrawn", ()):
                    answers.pop(id, None)
            elif _is_a_lone_step(later) and later["parent"] == position:
                id, node, *_ = record["tasks"][0]
                result = Result(node, self._wrote(later, stored))
                notes[id] = TaskProgress(result, notes.get(id, TaskProgress()).questions)
        checkpoint = Checkpoint(
            {key: decode(each) for key, each in stored.items()},
            [Task(id, node, decode(to), router) for id, node, to, router in record["tasks"]],
            record["step"],
            record["ran"],
            frozenset(map(tuple, record.get("arrived", ()))),
            notes,
            answers,
            calls,
        )
        about = record["parent"], record["metadata"], record["time"]
        return Saved(checkpoint, position, *about, stored, _allowance(sizes[-1]) - sum(sizes[:-1]))

    def _parent(self, record: Json) -> Json:
        if not record["parent"] < record["position"]:
            raise StorageError(f"The thread {self._hold.thread!r} is damaged: it has a loop.")
        return self._records[record["parent"]]

    def _from(self, position: int) -> Iterator[Json]:
        """A checkpoint's record, those that add to it, and then the next checkpoint's."""
        for at in range(position, self._read):
            yield (record := self._records[at])
            if "tasks" in record and at > position:
                return

    def _note(self, data: Json) -> TaskProgress:
        decode = self._codec.decode
        questions = [Interrupt(*decode(fields)) for fields in data.get("questions", ())]
        result = Result(*decode(data["result"])) if "result" in data else None
        return TaskProgress(result, questions, data.get("error"))

    def _wrote(self, record: Json, before: Json) -> Writes:
        """What a lone task wrote, which is kept with the next checkpoint. Only a write that went
        through a reducer has a value of its own there."""
        after = (
            record["values"] if "values" in record else patched(deepcopy(before), record["patch"])
        )
        decode = self._codec.decode
        return [(key, decode(own[0] if own else after[key])) for key, *own in record["wrote"]]

    def questions(self, position: int) -> dict[str, Any]:
        """Every one that the tasks of the latest checkpoint have asked, by its id."""
        asked: dict[str, Json] = {}
        record = self._records[position]
        while True:
            for later in self._from(record["position"]):
                for note in later.get("notes", {}).values():
                    asked |= {id: value for value, id, *_ in note.get("questions", ())}
            if "notes" not in record or record["parent"] is None:
                return {id: self._codec.decode(value) for id, value in asked.items()}
            record = self._parent(record)  # An edit has carried its tasks on.

    def _since_the_input(self, position: int) -> list[Json]:
        """The checkpoints from the last input up to the one at `position`."""
        chain = [self._records[position]]
        while chain[-1]["metadata"]["source"] != "input" and chain[-1]["parent"] is not None:
            chain.append(self._parent(chain[-1]))
        return chain[::-1]

    def input_before(self, position: int) -> object:
        first = self._since_the_input(position)[0]
        if first["metadata"]["source"] != "input":
            return None
        [(_, _, send, _)] = first["tasks"]
        return self._codec.decode(send).arg

    def writes_before(self, position: int) -> Writes:
        """All that led to a checkpoint since the last input, without that input itself."""
        _, *steps = self._since_the_input(position)
        return [write for record in steps[1:] for write in self._writes_of(record)]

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

    def changed(self, saved: Saved, values: Values) -> list[str]:
        """The keys whose values are no longer what `saved` has stored."""

        def differs(key: str, value: object) -> bool:
            stored = saved.stored[key]
            if is_identical(_KEEPING_NOTHING.encode(value, f"The key {key!r}"), stored):
                return False
            # An object that is kept in memory, or was stored in format 1, is encoded otherwise.
            return outline(value) != outline(self._codec.decode(stored))

        changed = [key for key, value in values.items() if differs(key, value)]
        for key in changed:
            self._items.pop(key, None)
        return changed

    # Writing. Each method encodes all that it has before it writes, and writes once.

    def save(
        self,
        checkpoint: Checkpoint,
        parent: Saved | None,
        results: Sequence[Result],
        touched: Collection[str],
        metadata: dict[str, Any],
    ) -> Saved:
        """Add a checkpoint. It differs from `parent` in the keys that are written or `touched`."""
        writes = [write for result in results for write in result.writes]
        written = {key for key, _ in writes}.union(touched)
        old = parent.stored if parent else {}
        stored = {}
        for key, value in checkpoint.values.items():
            is_as_before = key in old and key not in written and not _is_resized(old[key], value)
            stored[key] = old[key] if is_as_before else self._value(key, value)
        base = parent if parent and parent.allowance > 0 else None
        above, now = parent.position if parent else None, datetime.now(UTC).isoformat()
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
        self._hold.append(self._records, self._progress(notes, answers, calls), self._check)

    def withdraw(self, ids: Collection[str]) -> None:
        """Take back the answers to some questions."""
        self._hold.append(self._records, {"withdrawn": list(ids)}, self._check)

    def _value(self, key: str, value: Any) -> Json:
        """Encode a key. Of a list, such as a chat, the unchanged messages and texts are reused."""
        where = f"The key {key!r}"
        if type(value) is not list:
            return self._codec.encode(value, where)
        olds, encoded = self._items.get(key, ([], []))
        changed = (n for n, (a, b) in enumerate(zip(olds, value)) if a is not b)
        kept = next(changed, min(len(olds), len(value)))
        encoded = encoded[:kept] + self._codec.encode(value[kept:], where)
        lasting = takewhile(lambda item: type(item) in _IMMUTABLE, value[kept:])
        self._items[key] = [*olds[:kept], *lasting], encoded
        return encoded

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
        fields = {
            "result": result
            and [
                result.node,
                [[key, encode(value, f"The key {key!r}")] for key, value in result.writes],
                [*map(self._target, result.goto)],
                [*map(self._target, result.routed)],
            ],
            "questions": [
                [encode(each, "The interrupt") for each in question] for question in note.questions
            ],
            "error": note.error,
        }
        return {name: field for name, field in fields.items() if field}


def _allowance(size_of_whole: int) -> int:
    return max(2 * size_of_whole, _LEAST_CHAIN)


def _is_resized(stored: Json, value: object) -> bool:
    """The commonest change in place, which is seen at no cost. `Journal.changed` sees the rest."""
    if isinstance(value, list | dict) and isinstance(stored, list | dict):
        is_tagged = isinstance(stored, dict) and TAG in stored
        return not is_tagged and len(stored) != len(value)
    return False


def _is_a_lone_step(record: Json) -> bool:
    return "wrote" in record and record["metadata"]["source"] == "loop"
