"""How a namespace's records follow from each other. Nothing is decoded here.

A record either is a checkpoint, or adds notes, answers and tool calls to the latest one. A
checkpoint holds a patch to its parent's values, or now and then the whole, so that both writing
and reading stay in proportion to the state.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Final

from lcel.graph.storage.encoding import Json, StorageError
from lcel.graph.storage.patches import patched
from lcel.graph.storage.records import Records

FORGOTTEN_CALLER: Final = ""
"""The caller of what a subgraph remembers from before its thread was pruned."""

_PROGRESS: Final = ("notes", "answers", "calls")


class Lineage:
    """Of the records that were there when this was made."""

    def __init__(self, records: Records) -> None:
        self._records = records
        self._end = records.end

    def positions(self) -> Iterator[int]:
        """The positions of the checkpoints, newest first."""
        return self._records.checkpoints(self._end)

    def latest(self) -> int | None:
        return next(self.positions(), None)

    def _parent_of(self, record: Json) -> int:
        position: int = record["parent"]
        if not position < record["position"]:
            raise StorageError(f"The thread {self._records.thread!r} is damaged: it has a loop.")
        return position

    def stored(self, position: int) -> tuple[Json, list[int]]:
        """A checkpoint's values, and the sizes of the records that make them, the whole first."""
        chain = [self._records.take(position)]  # `patched` builds the values out of their parts.
        while "values" not in chain[-1]:
            chain.append(self._records.take(self._parent_of(chain[-1])))
        sizes = [len(self._records.text(each["position"])) for each in reversed(chain)]
        values = chain.pop()["values"]
        for each in reversed(chain):
            values = patched(values, each["patch"])
        return values, sizes

    def _with_additions(self, position: int) -> Iterator[Json]:
        """A checkpoint's record, and those that add to it."""
        yield self._records[position]
        for at in range(position + 1, self._end):
            record = self._records[at]
            if "tasks" in record:
                return
            yield record

    def following(self, position: int) -> Json | None:
        """The record of the next checkpoint, which may be of another fork."""
        later = (self._records[at] for at in range(position + 1, self._end))
        return next((record for record in later if "tasks" in record), None)

    def progress(self, position: int) -> dict[str, Json]:
        """How far the tasks of a checkpoint came."""
        progress: dict[str, Json] = {}
        for record in self._with_additions(position):
            for part in filter(record.__contains__, _PROGRESS):
                progress.setdefault(part, {}).update(record[part])
            for id in record.get("withdrawn", ()):
                progress.get("answers", {}).pop(id, None)
        return progress

    def questions(self, position: int) -> dict[str, Json]:
        """Every one that the tasks of a checkpoint have asked, by its id."""
        asked: dict[str, Json] = {}
        record = self._records[position]
        tasks = {task[0] for task in record["tasks"]}
        while True:
            asked |= record.get("asked", {})
            for each in self._with_additions(record["position"]):
                for task, note in each.get("notes", {}).items():
                    if task in tasks:
                        asked |= {id: value for value, id, *_ in note.get("questions", ())}
            if "notes" not in record or record["parent"] is None:
                return asked
            record = self._records[self._parent_of(record)]  # An edit has carried its tasks on.

    def tasks_before(self, position: int) -> Iterator[str]:
        """The ids of the tasks that led to a checkpoint, newest first. A fork starts its afresh."""
        is_fork = True  # The tasks at `position` itself have led to nothing yet.
        for at in self.positions():
            if at == position:
                record = self._records[at]
                if not is_fork:
                    yield from (task[0] for task in record["tasks"])
                position = record["parent"]
                if position is None:
                    return
                is_fork = False
            else:  # It is of another branch, so the next ancestor is where this one has forked.
                is_fork = True

    def since_the_input(self, position: int) -> list[int]:
        """The positions of the checkpoints from the last input up to the one at `position`."""
        chain = [position]
        record = self._records[position]
        while record["metadata"]["source"] != "input" and record["parent"] is not None:
            chain.append(self._parent_of(record))
            record = self._records[chain[-1]]
        return chain[::-1]
