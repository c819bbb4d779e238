"""A thread's checkpoints as a saver's records, and back.

A record either is a checkpoint, or adds notes and answers to the latest one. A checkpoint holds a
patch to its parent's values, or now and then the whole, so that both writing and reading stay
in proportion to the state.
"""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from datetime import UTC, datetime
from itertools import takewhile
from threading import Lock
from typing import Any, Final, NamedTuple

from lcel.graph.model.commands import Interrupt, Target
from lcel.graph.model.state import Result, Values, Writes
from lcel.graph.model.superstep import Checkpoint, Task, TaskProgress
from lcel.graph.storage.encoding import MESSAGES, Json, StorageError
from lcel.graph.storage.patches import patch, patched
from lcel.graph.storage.savers import Saver, codec_for

_LEAST_CHAIN: Final = 16_000
"""How many characters of patches may always follow a whole state."""

_IMMUTABLE: Final = frozenset({str, *MESSAGES})


class ThreadConflictError(RuntimeError):
    """Another run has written to the thread since this one read it."""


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
    """One run's view of one namespace of a thread: all that was there, and what it has added."""

    def __init__(self, saver: Saver, thread: str, namespace: str) -> None:
        self.saver, self.thread, self.namespace = saver, thread, namespace
        self._codec, self._lock = codec_for(saver, thread), Lock()
        self._unread = iter(saver.records(thread, namespace))
        self._texts: dict[int, str] = {}
        self._items: dict[str, tuple[list[object], list[Json]]] = {}
        newest = next(self._unread, None)
        self.end = 0 if newest is None else _parsed(newest)["position"] + 1
        """The position of the next record."""
        self._oldest = self.end - 1
        if newest is not None:
            self._texts[self._oldest] = newest

    # Reading.

    def _text(self, position: int) -> str:
        while self._oldest > position:
            self._oldest -= 1
            self._texts[self._oldest] = next(self._unread, "")
        return self._texts[position]

    def _record(self, position: int) -> Json:
        record = _parsed(self._text(position))
        if record["position"] != position:
            raise StorageError(f"Record {position} of the thread {self.thread!r} is missing.")
        return record

    def positions(self) -> Iterator[int]:
        """Those of the checkpoints, newest first."""
        return (at for at in reversed(range(self.end)) if "tasks" in self._record(at))

    def metadata(self, position: int) -> Json:
        return self._record(position)["metadata"]

    def tasks_before(self, position: int) -> Iterator[str]:
        """The ids of the tasks that led to a checkpoint, newest first. A fork starts its afresh."""
        is_fork = True
        for at in self.positions():
            if at == position:
                record = self._record(at)
                yield from () if is_fork else (task[0] for task in record["tasks"])
                if (position := record["parent"]) is None:
                    return
                is_fork = False
            else:
                is_fork = True

    def load(self, position: int) -> Saved:
        chain = [record := self._record(position)]
        while "values" not in chain[-1]:
            if not chain[-1]["parent"] < chain[-1]["position"]:
                raise StorageError(f"The thread {self.thread!r} is damaged: it has a loop.")
            chain.append(self._record(chain[-1]["parent"]))
        sizes = [len(self._text(each["position"])) for each in chain]
        stored = chain.pop()["values"]
        for each in reversed(chain):
            stored = patched(stored, each["patch"])
        notes, answers, decode = dict[str, TaskProgress](), dict[str, Any](), self._codec.decode
        for at in range(position, self.end):
            if "tasks" in (later := self._record(at)) and at > position:
                if "wrote" in later and later["parent"] == position:
                    id, node, *_ = record["tasks"][0]
                    result = Result(node, self._wrote(later, stored))
                    notes[id] = TaskProgress(result, notes.get(id, TaskProgress()).questions)
                break
            notes |= {id: self._note(each) for id, each in later.get("notes", {}).items()}
            answers |= {id: decode(each) for id, each in later.get("answers", {}).items()}
        checkpoint = Checkpoint(
            {key: decode(each) for key, each in stored.items()},
            [Task(id, node, decode(to), router) for id, node, to, router in record["tasks"]],
            record["step"],
            record["ran"],
            frozenset(map(tuple, record.get("arrived", ()))),
            notes,
            answers,
        )
        about = record["parent"], record["metadata"], record["time"]
        return Saved(checkpoint, position, *about, stored, _allowance(sizes[-1]) - sum(sizes[:-1]))

    def _note(self, data: Json) -> TaskProgress:
        decode = self._codec.decode
        questions = [Interrupt(decode(value), id) for value, id in data.get("questions", ())]
        result = Result(*decode(data["result"])) if "result" in data else None
        return TaskProgress(result, questions, data.get("error"), "placed" not in data)

    def _wrote(self, record: Json, before: Json) -> Writes:
        """What a lone task wrote, which is kept with the next checkpoint. Only a write that went
        through a reducer has a value of its own there."""
        after = (
            record["values"] if "values" in record else patched(deepcopy(before), record["patch"])
        )
        decode = self._codec.decode
        return [(key, decode(own[0] if own else after[key])) for key, *own in record["wrote"]]

    # Writing. Each method encodes all that it has before it writes, and writes once.

    def save(
        self,
        checkpoint: Checkpoint,
        parent: Saved | None,
        results: Sequence[Result],
        metadata: dict[str, Any],
    ) -> Saved:
        """Add a checkpoint. Only keys that `results` write can differ from those of `parent`."""
        written = {key for result in results for key, _ in result.writes}
        old = parent.stored if parent else {}
        stored = {
            key: self._value(key, value) if key in written or key not in old else old[key]
            for key, value in checkpoint.values.items()
        }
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
            **self._progress(checkpoint.notes, checkpoint.answers),
        }
        if metadata["source"] == "loop" and len(results) == 1:
            record["wrote"] = [*self._writes(results[0], checkpoint.values)]
        position, size = self._append(record)
        allowance = base.allowance - size if base else _allowance(size)
        return Saved(checkpoint, position, above, metadata, now, stored, allowance)

    def amend(self, notes: Mapping[str, TaskProgress], answers: Mapping[str, Any]) -> None:
        """Add to what is known of the latest checkpoint's tasks."""
        self._append(self._progress(notes, answers))

    def _append(self, record: dict[str, Json]) -> tuple[int, int]:
        with self._lock:
            text = json.dumps({"position": self.end, **record}, separators=(",", ":"))
            if not self.saver.append(self.thread, self.namespace, self.end, text):
                raise ThreadConflictError(
                    f"Another run has written to the thread {self.thread!r}, so this one stops. "
                    "Give each run its own thread_id, or run them one after the other."
                )
            self.end += 1
            return self.end - 1, len(text)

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

    def _writes(self, result: Result, values: Values) -> Iterator[Json]:
        for key, value in result.writes:
            with suppress(StorageError):  # A reducer may take what could not be stored itself.
                yield [key] if values[key] is value else [key, self._codec.encode(value, key)]

    def _target(self, target: Target) -> Json:
        return self._codec.encode(target, f"The input of {getattr(target, 'node', target)!r}")

    def _progress(
        self, notes: Mapping[str, TaskProgress], answers: Mapping[str, Any]
    ) -> dict[str, Json]:
        progress = {
            "notes": {id: self._encoded_note(note) for id, note in notes.items()},
            "answers": {id: self._codec.encode(each, "The answer") for id, each in answers.items()},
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
            "questions": [[encode(value, "The interrupt"), id] for value, id in note.questions],
            "error": note.error,
            "placed": not note.in_order,
        }
        return {name: field for name, field in fields.items() if field}


def _allowance(size_of_whole: int) -> int:
    return max(2 * size_of_whole, _LEAST_CHAIN)


def _parsed(text: str) -> Json:
    try:
        return json.loads(text)
    except ValueError as error:
        raise StorageError(f"A record is missing or damaged: {text[:80]!r}") from error
