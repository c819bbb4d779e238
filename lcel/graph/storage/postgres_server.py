"""Talking to Postgres: its dialect, and trying again when a connection is lost."""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from typing import Any, Final, TypeAlias, TypeVar

from psycopg import ClientCursor, Connection, OperationalError
from psycopg.abc import Buffer
from psycopg.adapt import Loader
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from psycopg.errors import ProgramLimitExceeded
from psycopg.rows import tuple_row
from psycopg_pool import ConnectionPool, PoolClosed

from lcel.graph.storage.encoding import StorageError
from lcel.graph.storage.postgres_calls import gives_a_row, numbered_texts
from lcel.graph.storage.postgres_locks import AdvisoryLocks
from lcel.graph.storage.postgres_tables import (
    APPEND_TAKES,
    CALLS_OF_APPEND,
    LCEL,
    LOCK_THE_THREAD,
    PAGE,
    PAGE_TAKES,
    TABLES,
    VERSION,
    first_labels,
)
from lcel.graph.storage.sql import PATIENCE, Parameters, Statement
from lcel.graph.storage.waiting import THREADS

T = TypeVar("T")
Cursor: TypeAlias = ClientCursor[Any]
"""It prepares no statement, which PgBouncer would lose, and sends several in one round trip."""

_NAMES: Final = frozenset({"thread", "namespace", "key", "prefix", "start"})
"""The parameters and columns that hold users' text. Postgres has no room for a NUL or half of a
surrogate pair, so they are stored with Python's escapes."""

_TIMEOUTS: Final = {
    "connect_timeout": 10,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 25_000,
}
"""Without these, a server whose machine has gone would be waited for for hours."""

_RECONNECT: Final = 0.05
"""Seconds that a try to reconnect is waited for. By itself, a pool would pause for a whole one."""

_PASSING: Final = ("08", "40", "57P", "53300", "25P03")
"""The SQLSTATEs of a lost connection, a transaction to repeat, a restart, and a full server."""


@contextmanager
def pool_for(address: str) -> Iterator[ConnectionPool[Any]]:
    address = make_conninfo("", **(_TIMEOUTS | conninfo_to_dict(address)))
    Connection.connect(address).close()  # The pool would only log a wrong address or password.
    settings = {"autocommit": True}
    # A connection that it opened unasked would come too late for the first call, and be a second.
    with ConnectionPool(
        address,
        kwargs=settings,
        min_size=0,
        max_size=THREADS,
        open=False,
        reconnect_timeout=_RECONNECT,
    ) as pool:
        yield pool


class PostgresServer:
    def __init__(self, pool: ConnectionPool[Any], owner: str) -> None:
        if not isinstance(pool, ConnectionPool):
            raise TypeError(
                f"Got a {type(pool).__name__}, but this needs a psycopg_pool.ConnectionPool, which "
                f"serves async runs too. Or write: with {owner}.from_conn_string(url) as opened:"
            )
        self._pool = pool
        self._cursors: dict[Connection[Any], Cursor] = {}
        self.retries: int = 0
        """How many tries have failed and been repeated, on any thread."""
        self.locks: AdvisoryLocks = AdvisoryLocks(self._connect, self._patiently)

    def _connect(self) -> Connection[Any]:
        """One beside the pool, which could run dry if each saver kept one of its connections."""
        address, settings = (_called(each) for each in (self._pool.conninfo, self._pool.kwargs))
        settings = {**(settings or {}), "autocommit": True}
        connection: Connection[Any] = self._pool.connection_class.connect(address, **settings)
        return connection

    def make_tables(self) -> None:
        def make(cursor: Cursor) -> list[Any]:
            with cursor.connection.transaction():
                # A stricter default would hide the tables that the lock's last holder has made.
                cursor.execute("SET TRANSACTION ISOLATION LEVEL READ COMMITTED")
                cursor.execute(f"SELECT pg_advisory_xact_lock({LCEL})")  # Workers start at once.
                cursor.execute(
                    """SELECT 1 FROM pg_tables
                    WHERE tablename = 'lcel_format' AND schemaname = current_schema()"""
                )
                if not cursor.fetchall():
                    cursor.execute(";".join(TABLES))
                return cursor.execute("SELECT version FROM lcel_format").fetchall()

        versions = [version for (version,) in self._with_a_cursor(make)]
        if versions != [VERSION]:
            raise StorageError(
                f"The table lcel_format has the versions {versions}, and this lcel reads "
                f"{VERSION}. The database was left untouched. Upgrade lcel."
            )

    def indexed_under(self, depth: int) -> str:
        condition = f"{first_labels('namespace', depth)} = {first_labels(':prefix', depth)}"
        # The query goes through `format`, for the names of the tables.
        return condition.replace("{", "{{").replace("}", "}}")

    def rows(self, query: str, parameters: Parameters) -> list[Any]:
        def fetch(cursor: Cursor) -> list[Any]:
            rows = cursor.execute(*_translated(query, parameters)).fetchall()
            result = cursor.pgresult
            assert result is not None
            columns = [(result.fname(n) or b"").decode() for n in range(result.nfields)]
            if _NAMES.isdisjoint(columns):
                return rows
            return [tuple(map(_unescaped, columns, row)) for row in rows]

        return self._with_a_cursor(fetch)

    def page(self, given: Parameters) -> list[tuple[int, str | None]]:
        texts = [str(_escaped(name, given[name])) for name in PAGE_TAKES]
        return self._with_a_connection(partial(numbered_texts, statement=PAGE, texts=texts))

    def append(self, rows: Sequence[Parameters]) -> bool:
        statement = CALLS_OF_APPEND[len(rows)]
        texts = [str(_escaped(name, row[name])) for row in rows for name in APPEND_TAKES]
        return self._with_a_connection(partial(gives_a_row, statement=statement, texts=texts))

    def commit(self, statements: Sequence[Statement], only_if: Statement | None) -> int:
        _, parameters = statements[0]
        # Only a saver's statements name a thread. A store's take no lock.
        locking = [(LOCK_THE_THREAD, parameters)] if "thread" in parameters else []

        def change(cursor: Cursor) -> int:
            if only_if is None:
                return sum(_counts(cursor, [*locking, *statements])[len(locking) :])
            with cursor.connection.transaction():
                if not _counts(cursor, [*locking, only_if])[-1]:
                    return 0
                return sum(_counts(cursor, statements))

        return self._with_a_cursor(change)

    def _with_a_cursor(self, work: Callable[[Cursor], T]) -> T:
        def on(connection: Connection[Any]) -> T:
            with connection:  # It commits, for a pool of the user's that has no autocommit.
                return work(self._cursor_of(connection))

        return self._with_a_connection(on)

    def _with_a_connection(self, work: Callable[[Connection[Any]], T]) -> T:
        retries_before = self.retries

        def attempt() -> T:
            # A pool that has failed to connect tries less and less often, unless it is asked anew.
            is_first_try = self.retries == retries_before
            connection = self._pool.getconn(timeout=1 if is_first_try else _RECONNECT)
            try:
                return work(connection)
            finally:
                self._pool.putconn(connection)

        try:
            result = self._patiently(attempt)
        except ProgramLimitExceeded as error:
            raise StorageError(
                "An id and its namespace, or a namespace and its key, are too long for an index "
                "of Postgres. Keep the two together under 2,500 characters. One that is not "
                "ASCII may count as ten."
            ) from error
        if self.retries != retries_before:
            self.locks.restore()
        return result

    def _cursor_of(self, connection: Connection[Any]) -> Cursor:
        """Each has one, which remembers how to write the parameters of a statement it repeats."""
        cursor = self._cursors.get(connection)
        if cursor is None:
            cursor = ClientCursor(connection, row_factory=tuple_row)
            if connection.info.encoding == "ascii":
                cursor.adapters.register_loader("text", _AsciiLoader)
            alive = {each: kept for each, kept in self._cursors.items() if not each.closed}
            self._cursors = alive | {connection: cursor}  # Other threads may be reading the old.
        return cursor

    def _patiently(self, attempt: Callable[[], T]) -> T:
        deadline = time.monotonic() + PATIENCE
        pause = 0.001
        while True:
            try:
                return attempt()
            except OperationalError as error:
                # An error that has not come from the server has no SQLSTATE.
                is_passing = error.sqlstate is None or error.sqlstate.startswith(_PASSING)
                if not is_passing or isinstance(error, PoolClosed) or time.monotonic() > deadline:
                    raise
            self.retries += 1
            time.sleep(pause)
            pause = min(2 * pause, 0.25)


class _AsciiLoader(Loader):
    """Under the encoding SQL_ASCII, psycopg would give bytes. All that lcel stores is ASCII."""

    def load(self, data: Buffer) -> str:
        return str(data, "ascii")


def _called(setting: Any) -> Any:
    """A pool's address may be a function, for a password that changes."""
    return setting() if callable(setting) else setting


def _counts(cursor: Cursor, statements: Sequence[Statement]) -> list[int]:
    """Statements that are sent together are one transaction."""
    cursor.execute(";".join(cursor.mogrify(*_translated(*each)) for each in statements))
    counts = [cursor.rowcount]
    while cursor.nextset():
        counts.append(cursor.rowcount)
    return counts


def _translated(statement: str, parameters: Parameters) -> Statement:
    escaped = {name: _escaped(name, value) for name, value in parameters.items()}
    return _in_our_dialect(statement), escaped


@cache
def _in_our_dialect(statement: str) -> str:
    named = statement.format(records="lcel_records", items="lcel_items")
    return re.sub(r":(\w+)", r"%(\1)s", named)


def _escaped(name: str, value: Any) -> object:
    return value.encode("unicode_escape").decode() if name in _NAMES else value


def _unescaped(name: str, value: Any) -> object:
    return value.encode().decode("unicode_escape") if name in _NAMES else value
