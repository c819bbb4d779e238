"""A thread's checkpoints, from a saver's records. `journal.py` writes them."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from copy import deepcopy
from typing import Any, Final, NamedTuple

from lcel.graph.model.commands import Interrupt, Overwrite, Target
from lcel.graph.model.schemas import Values
from lcel.graph.model.state import TaskResult, Writes
from lcel.graph.model.superstep import Arrived, Checkpoint, Choice, Task, TaskProgress
from lcel.graph.storage.encoding import Codec, Json
from lcel.graph.storage.holds import Hold
from lcel.graph.storage.lineage import Lineage
from lcel.graph.storage.patches import is_identical, patched
from lcel.graph.storage.send_links import relinked

_LEAST_CHAIN: Final = 16_000
"""How many characters of patches may always follow a whole state."""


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
    carried: Collection[str] = ()
    """The tasks that had finished when an edit made this checkpoint."""

    def as_it_was_made(self) -> Checkpoint:
        """Without what its tasks have done since. A fork or a new input goes on from this."""
        notes = {id: self.checkpoint.notes[id] for id in self.carried}
        return self.checkpoint._replace(notes=notes, answers={}, calls={})


class NamespaceReader:
    """One namespace of a thread, as it was when this was made."""

    def __init__(self, hold: Hold, namespace: str) -> None:
        # `InMemorySaver` has a codec of its own, which keeps aside what JSON cannot hold.
        own_codec = getattr(hold.saver, "_codec_for_thread", None)
        self._codec: Codec = Codec() if own_codec is None else own_codec(hold.thread)
        self._records = hold.records(namespace)
        self.lineage: Lineage = Lineage(self._records)

    def metadata(self, position: int) -> Json:
        return self._records[position]["metadata"]

    def load(self, position: int) -> Saved:
        """A checkpoint, from its own record and the later ones that add to its tasks' progress."""
        record = self._records[position]
        progress = self.lineage.progress(position)
        # The sizes are of the last record that has the whole state, and of each patch since.
        stored, (whole, *patches) = self.lineage.stored(position)
        values = self._decoded(stored)
        tasks = self._tasks(record["tasks"], values)
        notes = {id: self._note(each, values) for id, each in progress.get("notes", {}).items()}
        later = self.lineage.following(position)
        if later and _is_a_lone_step(later) and later["parent"] == position:
            # A lone task has no record of its own, to spare a commit. The next one has its writes.
            task = tasks[0]
            result = TaskResult(task.node, self._wrote(later, stored))
            notes[task.id] = TaskProgress(result, notes.get(task.id, TaskProgress()).questions)
        arrived, postponed = _waiting(record)
        checkpoint = Checkpoint(
            values,
            tasks,
            record["step"],
            record["ran"],
            arrived,
            notes,
            self._decoded(progress.get("answers", {})),
            self._decoded(progress.get("calls", {})),
            record.get("revision", 0),
            self._tasks(record.get("shelved", ()), values),
            postponed,
        )
        about = record["parent"], record["metadata"], record["time"]
        allowance = allowance_after(whole) - sum(patches)
        return Saved(checkpoint, position, *about, stored, allowance, record.get("carried", ()))

    def _decoded(self, row: Mapping[str, Json]) -> dict[str, Any]:
        return {key: self._codec.decode(each) for key, each in row.items()}

    def _tasks(self, data: Json, values: Values) -> list[Task]:
        return [
            Task(id, node, self._target(target, values, ()), router)
            for id, node, target, router in data
        ]

    def _target(self, data: Json, values: Values, writes: Writes) -> Target:
        target: Target = self._codec.decode(data)
        if isinstance(target, str) or "shares" not in data:
            return target
        return relinked(target, data["shares"], values, writes)

    def _note(self, data: Json, values: Values) -> TaskProgress:
        decode = self._codec.decode
        questions = [Interrupt(*decode(fields)) for fields in data.get("questions", ())]
        if "result" not in data:
            return TaskProgress(None, questions, data.get("error"))
        node, writes, goto, routed = data["result"]
        writes = decode(writes)
        goto = [self._target(each, values, writes) for each in goto]
        routed = [self._target(each, values, writes) for each in routed]
        return TaskProgress(TaskResult(node, writes, goto, routed), questions, data.get("error"))

    def _wrote(self, record: Json, before: Json) -> Writes:
        """What a lone task wrote, which is kept with the next checkpoint."""
        after = record.get("values")
        if after is None:
            after = patched(deepcopy(before), record["patch"])
        writes = []
        for key, *own in record["wrote"]:
            # Only a write that went through a reducer differs from the state, and has a value here.
            value = own[0] if own else after[key]
            writes.append((key, self._codec.decode(value)))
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

    # A subgraph that goes on after a pause must still tell its parent all that this call has done.

    def input_before(self, position: int) -> object:
        first = self._records[self.lineage.since_the_input(position)[0]]
        if first["metadata"]["source"] != "input":  # It has been pruned away.
            return None
        [(_, _, send, _)] = first["tasks"]
        return self._codec.decode(send).arg

    def writes_before(self, position: int) -> Writes:
        """All that led to a checkpoint since the last input, without that input itself."""
        writes: list[tuple[str, Any]] = []
        # The first checkpoint has the input as its task, and the second has written it.
        for at in self.lineage.since_the_input(position)[2:]:
            record = self._records.take(at)  # The loads below would change a shared one.
            writes += self._writes_of(record)
            if "altered" in record:
                values = self.load(record["position"]).checkpoint.values
                writes += overwrites(values, record["altered"])
        return writes

    def _writes_of(self, record: Json) -> Writes:
        # If each write has a value of its own, no state need be loaded.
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


def allowance_after(size_of_whole: int) -> int:
    """Patches may outweigh the state twice, so reading and writing both stay in proportion."""
    return max(2 * size_of_whole, _LEAST_CHAIN)


def overwrites(values: Values, keys: Sequence[str]) -> Writes:
    return [(key, Overwrite(values[key])) for key in keys]


def _waiting(record: Json) -> tuple[Arrived, list[Choice]]:
    """The joins and the deferred nodes that wait."""
    arrived = set()
    postponed = [(node, router) for node, router in record.get("postponed", ())]
    for join, node in record.get("arrived", ()):
        if join:
            arrived.add((join, node))
        else:  # In format 1, a deferred node waits at a join with no name.
            postponed.append((node, None))
    return frozenset(arrived), postponed


def _is_a_lone_step(record: Json) -> bool:
    return "wrote" in record and record["metadata"]["source"] == "loop"
