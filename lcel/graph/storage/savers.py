"""Where checkpoints are kept. To a saver, a thread is a list of texts that only grows."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from copy import deepcopy
from threading import Lock
from typing import Final, Protocol, runtime_checkable

from lcel.graph.storage.encoding import Codec
from lcel.graph.storage.sqlite import Database

_PAGE: Final = 64


@runtime_checkable
class Saver(Protocol):
    """Three methods make any database a checkpointer. They are called from several threads.

    A thread has one list of records for its graph, in the namespace "", and one for each subgraph.
    """

    def append(self, thread_id: str, namespace: str, position: int, record: str) -> bool:
        """Commit `record` at `position`, counted from 0. If one is there, just return `False`."""

    def records(self, thread_id: str, namespace: str) -> Iterable[str]:
        """The records, newest first. Often two are enough, so fetch them as they are read."""

    def delete_thread(self, thread_id: str) -> None:
        """Forget a thread, in every namespace."""


class InMemorySaver(Saver):
    """Checkpoints that last as long as the process. It takes any value that can be copied."""

    def __init__(self) -> None:
        self._records: dict[str, dict[str, list[str]]] = {}
        self._objects: dict[str, dict[int, object]] = {}
        self._lock = Lock()

    def append(self, thread_id: str, namespace: str, position: int, record: str) -> bool:
        with self._lock:
            records = self._records.setdefault(thread_id, {}).setdefault(namespace, [])
            if free := len(records) == position:
                records.append(record)
            return free

    def records(self, thread_id: str, namespace: str) -> Iterator[str]:
        return reversed(self._records.get(thread_id, {}).get(namespace, []))

    def delete_thread(self, thread_id: str) -> None:
        self._records.pop(thread_id, None)
        self._objects.pop(thread_id, None)

    def _codec(self, thread_id: str) -> Codec:
        def keep(value: object) -> int:
            copy = deepcopy(value)
            self._objects.setdefault(thread_id, {})[id(copy)] = copy
            return id(copy)

        return Codec(keep, lambda number: deepcopy(self._objects[thread_id][number]))


def codec_for(saver: Saver, thread_id: str) -> Codec:
    return saver._codec(thread_id) if isinstance(saver, InMemorySaver) else Codec()


MemorySaver = InMemorySaver


class SqliteSaver(Database, Saver):
    """Checkpoints in a SQLite file, which threads and processes may share."""

    def append(self, thread_id: str, namespace: str, position: int, record: str) -> bool:
        return (
            self._change(
                """INSERT INTO records SELECT :thread, :namespace, :position, :record
            WHERE :position = (SELECT coalesce(max(position) + 1, 0) FROM records
                               WHERE thread = :thread AND namespace = :namespace)""",
                {
                    "thread": thread_id,
                    "namespace": namespace,
                    "position": position,
                    "record": record,
                },
            )
            == 1
        )

    def records(self, thread_id: str, namespace: str) -> Iterator[str]:
        before, size = float("inf"), 2  # Each write looks at the newest two.
        while page := self._rows(
            """SELECT position, record FROM records WHERE thread = ? AND namespace = ?
            AND position < ? ORDER BY position DESC LIMIT ?""",
            (thread_id, namespace, before, size),
        ):
            yield from (record for _, record in page)
            before, size = page[-1][0], _PAGE

    def delete_thread(self, thread_id: str) -> None:
        self._change("DELETE FROM records WHERE thread = ?", (thread_id,))
