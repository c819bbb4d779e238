"""The short way to Postgres, for the statements that every run sends.

A cursor spends as long on converting parameters and results as the server does on such a statement.
These take and give only text.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from psycopg import Connection, errors, generators
from psycopg.pq import ExecStatus
from psycopg.pq.abc import PGresult


def gives_a_row(connection: Connection[Any], statement: str, texts: Sequence[str] = ()) -> bool:
    return _result(connection, statement, texts).ntuples > 0


def numbered_texts(
    connection: Connection[Any], statement: str, texts: Sequence[str]
) -> list[tuple[int, str | None]]:
    """The rows of a query for a number and a text."""
    result = _result(connection, statement, texts)
    encoding = connection.info.encoding
    rows: list[tuple[int, str | None]] = []
    for row in range(result.ntuples):
        number = result.get_value(row, 0)
        text = result.get_value(row, 1)
        assert number is not None
        rows.append((int(number), None if text is None else text.decode(encoding)))
    return rows


def _result(connection: Connection[Any], statement: str, texts: Sequence[str]) -> PGresult:
    """`texts` stand for `$1`, `$2` and so on. Without any, `statement` may be several in one."""
    if any("\0" in text for text in texts):  # libpq would cut it off there, and say nothing.
        raise errors.DataError("Got a record with a NUL, which Postgres's text cannot hold.")
    if texts:
        encoding = connection.info.encoding
        parameters = [text.encode(encoding) for text in texts]
        connection.pgconn.send_query_params(statement.encode(), parameters)
    else:
        connection.pgconn.send_query(statement.encode())
    # libpq could wait by itself, but would then be deaf to Ctrl-C. An error is the last result.
    last: PGresult = connection.wait(generators.execute(connection.pgconn))[-1]
    if last.status == ExecStatus.FATAL_ERROR:
        raise errors.error_from_result(last, connection.info.encoding)
    return last
