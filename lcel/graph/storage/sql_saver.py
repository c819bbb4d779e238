"""The saver, in any SQL database."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Final

from lcel.graph.storage.holds import ANYTHING, Newest, expected_end
from lcel.graph.storage.pruning import TableRow
from lcel.graph.storage.sql import Parameters, Sql, Statement, page_sizes
from lcel.graph.storage.upkeep import BuiltInSaver

_IN_THE_NAMESPACE: Final = "FROM {records} WHERE thread = :thread AND namespace = :namespace"
_NEWEST: Final = "ORDER BY position DESC LIMIT 1"
_NEXT_POSITION: Final = f"coalesce((SELECT position + 1 {_IN_THE_NAMESPACE} {_NEWEST}), 0)"
_INSERT: Final = "INSERT INTO {records} SELECT :thread, :namespace, :position, :record"
_DELETE: Final = "DELETE FROM {records} WHERE thread = :thread"

_MAY_APPEND: Final = f""":position = {_NEXT_POSITION} AND coalesce(
        (SELECT substr(record, 1, length(:beginning)) = :beginning
        FROM {{records}} WHERE thread = :thread AND namespace = '' {_NEWEST}), :may_be_empty)"""
"""The position is the next one, and the thread still ends as the run expects."""

APPEND: Final = f"{_INSERT} WHERE {_MAY_APPEND} ON CONFLICT DO NOTHING"

HAS_THE_RECORD: Final = (
    f"SELECT 1 {_IN_THE_NAMESPACE} AND position = :position AND record = :record"
)

_FIRST_PAGE: Final = 32
"""It has about as many records as lie between two whole states of a short chat."""

_LARGE: Final = 20_000
"""A record of more characters is fetched on its own, and only if the reader comes to it."""


def page_query(size: str) -> str:
    """`size` is the database's quickest way to that of a record."""
    return f"""SELECT position, CASE WHEN {size} < {_LARGE} THEN record END
        {_IN_THE_NAMESPACE} AND position < :before ORDER BY position DESC LIMIT :size"""


class SqlSaver(Sql, BuiltInSaver):
    _checks_the_thread = True

    def append(self, thread_id: str, namespace: str, position: int, record: str) -> bool:
        given = _given(thread_id, TableRow(namespace, position, record))
        return self._append([given | expected_end.get()._asdict()])

    _plain_append = append

    def _append_both(
        self, thread_id: str, namespace: str, position: int, texts: Sequence[str], newest: Newest
    ) -> bool:
        first = _given(thread_id, TableRow(namespace, position, texts[0])) | newest._asdict()
        second = _given(thread_id, TableRow(namespace, position + 1, texts[1])) | ANYTHING._asdict()
        return self._append([first, second])

    def _append(self, rows: Sequence[Parameters]) -> bool:
        """Commit all, or none if the first may not be appended."""
        if len(rows) == 1:
            return self._change(APPEND, rows[0]) == 1
        may_append = f"SELECT 1 WHERE {_MAY_APPEND}"
        return self._commit([(_INSERT, row) for row in rows], only_if=(may_append, rows[0])) > 0

    def records(self, thread_id: str, namespace: str) -> Iterator[str]:
        given = {"thread": thread_id, "namespace": namespace}
        before = 2**63 - 1
        for size in page_sizes(_FIRST_PAGE):
            page = self._page({**given, "before": before, "size": size})
            for before, record in page:  # The next page begins below the last of these.
                if record is None:
                    query = f"SELECT record {_IN_THE_NAMESPACE} AND position = :position"
                    yield from (each for (each,) in self._rows(query, given | {"position": before}))
                else:
                    yield record
            if len(page) < size or before == 0:
                return

    def _page(self, given: Parameters) -> list[tuple[int, str | None]]:
        return self._rows(page_query("length(record)"), given)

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

    def _replace(self, thread_id: str, newest: TableRow, rows: Sequence[TableRow]) -> bool:
        is_unchanged = f"{HAS_THE_RECORD} AND position + 1 = {_NEXT_POSITION}"
        inserts = [(_INSERT, _given(thread_id, row)) for row in rows]
        statements: list[Statement] = [(_DELETE, {"thread": thread_id}), *inserts]
        return self._commit(statements, only_if=(is_unchanged, _given(thread_id, newest))) > 0


def _given(thread_id: str, row: TableRow) -> dict[str, object]:
    return {"thread": thread_id, **row._asdict()}
