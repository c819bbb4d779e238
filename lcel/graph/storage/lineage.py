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
"""That of what a subgraph remembers from before its thread was pruned."""

_PROGRESS: Final = ("notes", "answers", "calls")


class Lineage:
    """Of the records that were there when this was made."""

    def __init__(self, records: Records) -> None:
        self._records, self._end = records, records.end

    def positions(self) -> Iterator[int]:
        """Those of the checkpoints, newest first."""
        return self._records.checkpoints(self._end)

    def parent(self, record: Json) -> Json:
        if not record["parent"] < record["position"]:
            raise StorageError(f"The thread {self._records.thread!r} is damaged: it has a loop.")
        return self._records[record["parent"]]

    def stored(self, position: int) -> tuple[Json, list[int]]:
        """A checkpoint's values, and the sizes of the records that make them, the whole first."""
        chain = [self._records[position]]
        while "values" not in chain[-1]:
            chain.append(self.parent(chain[-1]))
        sizes = [len(self._records.text(each["position"])) for each in reversed(chain)]
        values = chain.pop()["values"]
        for each in reversed(chain):
            values = patched(values, each["patch"])
        return values, sizes

    def _with_additions(self, position: int) -> Iterator[Json]:
        """A checkpoint's record, and those that add to it."""
        yield self._records[position]
        for at in range(position + 1, self._end):
            if "tasks" in (record := self._records[at]):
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
                notes = (note for id, note in each.get("notes", {}).items() if id in tasks)
                asked |= {
                    id: value for note in notes for value, id, *_ in note.get("questions", ())
                }
            if "notes" not in record or record["parent"] is None:
                return asked
            record = self.parent(record)  # An edit has carried its tasks on.

    def tasks_before(self, position: int) -> Iterator[str]:
        """The ids of the tasks that led to a checkpoint, newest first. A fork starts its afresh."""
        is_fork = True
        for at in self.positions():
            if at == position:
                record = self._records[at]
                if not is_fork:
                    yield from (task[0] for task in record["tasks"])
                position = record["parent"]
                if position is None:
                    return
                is_fork = False
            else:
                is_fork = True

    def since_the_input(self, position: int) -> list[Json]:
        """The checkpoints from the last input up to the one at `position`."""
        chain = [self._records[position]]
        while chain[-1]["metadata"]["source"] != "input" and chain[-1]["parent"] is not None:
            chain.append(self.parent(chain[-1]))
        return chain[::-1]
