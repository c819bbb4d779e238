"""The saver, in any SQL database."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Final

from lcel.graph.storage.holds import expected
from lcel.graph.storage.pruning import Row
from lcel.graph.storage.sql import Parameters, Sql, Statement, page_sizes
from lcel.graph.storage.upkeep import BuiltInSaver

_IN_THE_NAMESPACE: Final = "FROM {records} WHERE thread = :thread AND namespace = :namespace"
_NEWEST: Final = "ORDER BY position DESC LIMIT 1"
_NEXT_POSITION: Final = f"coalesce((SELECT position + 1 {_IN_THE_NAMESPACE} {_NEWEST}), 0)"
_INSERT: Final = "INSERT INTO {records} SELECT :thread, :namespace, :position, :record"
_DELETE: Final = "DELETE FROM {records} WHERE thread = :thread"

APPEND: Final = f"""{_INSERT} WHERE :position = {_NEXT_POSITION} AND coalesce(
        (SELECT substr(record, 1, length(:beginning)) = :beginning
        FROM {{records}} WHERE thread = :thread AND namespace = '' {_NEWEST}), :may_be_empty)
    ON CONFLICT DO NOTHING"""

HAS_THE_RECORD: Final = (
    f"SELECT 1 {_IN_THE_NAMESPACE} AND position = :position AND record = :record"
)

_FIRST_PAGE: Final = 32
"""It has about as many records as lie between two whole states of a short chat."""

_LARGE: Final = 20_000
"""A record of more characters is fetched on its own, and only if the reader comes to it."""


class SqlSaver(Sql, BuiltInSaver):
    _size = "length(record)"
    """The quickest way to it, in this database."""
    _checks_the_thread = True

    def append(self, thread_id: str, namespace: str, position: int, record: str) -> bool:
        newest = expected.get()
        given = _given(thread_id, Row(namespace, position, record))
        return self._append(given | newest._asdict())

    def _append(self, given: Parameters) -> bool:
        return self._change(APPEND, given) == 1

    def records(self, thread_id: str, namespace: str) -> Iterator[str]:
        given = {"thread": thread_id, "namespace": namespace}
        before = 2**63 - 1
        for size in page_sizes(_FIRST_PAGE):
            page = self._rows(
                f"""SELECT position, CASE WHEN {self._size} < {_LARGE} THEN record END
                {_IN_THE_NAMESPACE} AND position < :before ORDER BY position DESC LIMIT :size""",
                {**given, "before": before, "size": size},
            )
            for before, record in page:
                if record is None:
                    query = f"SELECT record {_IN_THE_NAMESPACE} AND position = :position"
                    yield from (each for (each,) in self._rows(query, given | {"position": before}))
                else:
                    yield record
            if len(page) < size or before == 0:
                return

    def _delete(self, thread_id: str) -> None:
        self._change(_DELETE, {"thread": thread_id})

    def _threads_after(self, after: str, count: int) -> list[str]:
        rows = self._rows(
            """SELECT thread FROM {records} WHERE thread > :thread
            GROUP BY thread ORDER BY thread LIMIT :count""",
            {"thread": after, "count": count},
        )
        return [thread for (thread,) in rows]

    def _namespaces(self, thread_id: str) -> list[str]:
        query = "SELECT DISTINCT namespace FROM {records} WHERE thread = :thread"
        return [namespace for (namespace,) in self._rows(query, {"thread": thread_id})]

    def _replace(self, thread_id: str, newest: Row, rows: Sequence[Row]) -> bool:
        is_unchanged = f"{HAS_THE_RECORD} AND position + 1 = {_NEXT_POSITION}"
        inserts = [(_INSERT, _given(thread_id, row)) for row in rows]
        statements: list[Statement] = [(_DELETE, {"thread": thread_id}), *inserts]
        return self._commit(statements, only_if=(is_unchanged, _given(thread_id, newest))) > 0


def _given(thread_id: str, row: Row) -> dict[str, object]:
    return {"thread": thread_id, **row._asdict()}
