"""What is left of a thread without its past. It stays JSON, so no type need be registered.

Of the outermost graph, that is the latest checkpoint. A subgraph keeps the calls that the kept
tasks around it have made, since those go on from there, and with `checkpointer=True` also the
checkpoint that it remembers from before them.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Final, NamedTuple

from lcel.graph.storage.encoding import Json
from lcel.graph.storage.holds import Hold
from lcel.graph.storage.lineage import FORGOTTEN_CALLER, Lineage
from lcel.graph.storage.records import Records, as_text, body_of

_OF_ONE_TASK: Final = re.compile(r"[^:]*:\d+\.\d+")
"""The label of a subgraph that remembers nothing has its task's id."""

_COPIED_FIELDS: Final = (
    "step",
    "time",
    "metadata",
    "tasks",
    "shelved",
    "ran",
    "arrived",
    "postponed",
    "revision",
)


class TableRow(NamedTuple):
    namespace: str
    position: int
    record: str


class _Tasks(NamedTuple):
    """A graph's tasks, by the names that its subgraphs have for their callers."""

    waiting: set[str]
    """They will run again."""
    kept: set[str]
    forgotten: set[str]
    """They led to the first checkpoint that is kept."""


def rows_to_keep(hold: Hold, namespaces: Iterable[str]) -> list[TableRow]:
    """The rows that pruning leaves of a thread. Within a namespace they are in order."""
    root = hold.records("")
    latest = next(root.checkpoints(root.end))
    rows = [_row(hold, "", latest, _folded(root, latest))]
    tasks = {"": _tasks(root, [latest], latest)}
    for namespace in sorted(filter(None, namespaces), key=len):  # A caller before its subgraphs.
        around = tasks.get(namespace.rpartition("|")[0])
        if around is None:
            continue
        records = hold.records(namespace)
        remembered, kept = _checkpoints_to_keep(records, around)
        if kept or remembered is not None:
            tasks[namespace] = _tasks(records, kept, remembered)
            for position, record in _rewritten(records, remembered, kept):
                rows.append(_row(hold, namespace, position, record))
    return rows


def _row(hold: Hold, namespace: str, position: int, record: Json) -> TableRow:
    fields = {key: part for key, part in record.items() if key not in ("position", "life")}
    return TableRow(namespace, position, as_text(position, hold.life, body_of(fields)))


def _folded(records: Records, position: int) -> Json:
    """The latest checkpoint, and all that has been added to it, as a first record."""
    lineage = Lineage(records)
    record = _standing_alone(records, position) | {"time": records.last_written()}
    if record["tasks"] or "shelved" in record:
        record |= lineage.progress(position)
        record["asked"] = lineage.questions(position)
        record["carried"] = records[position].get("carried", [])
    return record


def _standing_alone(records: Records, position: int) -> Json:
    old = records.take(position)
    state = {key: old[key] for key in _COPIED_FIELDS if key in old}
    values, _ = Lineage(records).stored(position)
    return {"first": True, "parent": None, **state, "values": values}


def _tasks(records: Records, kept: list[int], remembered: int | None) -> _Tasks:
    """Sort a graph's tasks by what pruning does with them.

    `kept` are positions, oldest first. The past of the checkpoint at `remembered` is dropped.
    """

    def names(ids: Iterable[str]) -> set[str]:
        return {f"{records.namespace}|{id}" for id in ids}

    def ids_at(position: int) -> list[str]:
        record = records[position]
        return [task[0] for task in (*record["tasks"], *record.get("shelved", ()))]

    lineage = Lineage(records)
    waiting = []
    forgotten = []
    if kept:
        notes = lineage.progress(kept[-1]).get("notes", {})
        waiting = [id for id in ids_at(kept[-1]) if "result" not in notes.get(id, ())]
    if remembered is not None:
        forgotten = [*ids_at(remembered), *lineage.tasks_before(remembered)]
    all_kept = (id for position in kept for id in ids_at(position))
    return _Tasks(names(waiting), names(all_kept), {FORGOTTEN_CALLER, *names(forgotten)})


def _checkpoints_to_keep(records: Records, around: _Tasks) -> tuple[int | None, list[int]]:
    """The checkpoint that a subgraph remembers, and those of its calls since, oldest first."""
    remembers = not _OF_ONE_TASK.match(records.namespace.rpartition("|")[2])
    callers = around.kept if remembers else around.waiting
    kept: list[int] = []
    for position in records.checkpoints(records.end):
        caller = records[position]["metadata"]["caller"]
        if caller in callers:
            kept.append(position)
        elif not remembers:
            break
        elif caller in around.forgotten:
            return position, kept[::-1]
    return None, kept[::-1]


def _rewritten(
    records: Records, remembered: int | None, kept: list[int]
) -> Iterator[tuple[int, Json]]:
    """A subgraph's records. They keep the newest position, so that no task id is used again."""
    start = kept[0] if kept else records.end
    if remembered is not None:
        record = _standing_alone(records, remembered)
        record["metadata"] |= {"caller": FORGOTTEN_CALLER}
        record["tasks"] = []  # Its next call begins anew.
        yield start - 1, record
    for position in range(start, records.end):
        record = records.take(position)
        # Where its parent is pruned away, a checkpoint needs the whole state.
        if "tasks" in record and (record["parent"] is None or record["parent"] < start):
            record.pop("patch", None)
            record["values"], _ = Lineage(records).stored(position)
            record["parent"] = None if remembered is None else start - 1
        if position == start and remembered is None:
            record = {"first": True, **record}
        yield position, record
