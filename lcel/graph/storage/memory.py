"""The saver that needs no database."""

from __future__ import annotations

import heapq
import re
from collections.abc import Iterator, Sequence
from copy import deepcopy
from threading import Lock
from typing import Final, NamedTuple

from lcel.graph.storage.encoding import Codec
from lcel.graph.storage.locks import Locks, locks_in_process
from lcel.graph.storage.pruning import TableRow
from lcel.graph.storage.upkeep import BuiltInSaver

_KEPT_OBJECT: Final = re.compile(r'\{"\$":"object","v":(\d+)\}')


class _Log(NamedTuple):
    first: int
    """The position of the first record."""
    records: list[str]


class InMemorySaver(BuiltInSaver):
    """Checkpoints that last as long as the process. It takes any value that can be copied."""

    def __init__(self) -> None:
        self._logs: dict[str, dict[str, _Log]] = {}
        self._objects: dict[str, dict[int, object]] = {}
        """By thread: the values that JSON cannot hold. Its records have their numbers."""
        self._lock = Lock()

    def append(self, thread_id: str, namespace: str, position: int, record: str) -> bool:
        with self._lock:
            log = self._log(thread_id, namespace)
            if position != log.first + len(log.records):
                return False
            self._logs.setdefault(thread_id, {}).setdefault(namespace, log)
            log.records.append(record)
            return True

    def records(self, thread_id: str, namespace: str) -> Iterator[str]:
        return reversed(self._log(thread_id, namespace).records)

    def _delete(self, thread_id: str) -> None:
        with self._lock:
            self._logs.pop(thread_id, None)
            self._objects.pop(thread_id, None)

    def _log(self, thread_id: str, namespace: str) -> _Log:
        return self._logs.get(thread_id, {}).get(namespace) or _Log(0, [])

    def _threads_after(self, after: str, count: int) -> list[str]:
        with self._lock:
            return heapq.nsmallest(count, filter(after.__lt__, self._logs))

    def _namespaces(self, thread_id: str) -> list[str]:
        return [*self._logs.get(thread_id, {})]

    def _replace(self, thread_id: str, newest: TableRow, rows: Sequence[TableRow]) -> bool:
        logs: dict[str, _Log] = {}
        for namespace, position, record in rows:
            logs.setdefault(namespace, _Log(position, [])).records.append(record)
        used = {int(number) for row in rows for number in _KEPT_OBJECT.findall(row.record)}
        with self._lock:
            if self._log(thread_id, "").records[-1:] != [newest.record]:
                return False
            objects = self._objects.get(thread_id, {})
            self._logs[thread_id] = logs
            self._objects[thread_id] = {n: objects[n] for n in used & objects.keys()}
            return True

    def _locks_for_runs(self) -> Locks:
        return locks_in_process(self)

    def _codec_for_thread(self, thread_id: str) -> Codec:
        def keep(value: object) -> int:
            copy = deepcopy(value)
            self._objects.setdefault(thread_id, {})[id(copy)] = copy
            return id(copy)

        return Codec(keep, lambda number: deepcopy(self._objects[thread_id][number]))


MemorySaver = InMemorySaver
