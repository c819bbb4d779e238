"""Talking to SQLite: its tables, and transactions on a connection that may be the user's."""

from __future__ import annotations

import os
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, nullcontext, suppress
from contextvars import ContextVar
from functools import partial
from threading import Lock
from typing import Any, Final, Self
from weakref import WeakValueDictionary

from lcel.concurrency.effects import Program
from lcel.graph.storage.encoding import StorageError
from lcel.graph.storage.sql import INDEXED_DEPTHS, PATIENCE, Parameters, Sql, Statement
from lcel.graph.storage.waiting import storing

APPLICATION: Final = int.from_bytes(b"lcel")
VERSION: Final = 2


def first_labels(namespace: str, depth: int) -> str:
    """SQL for the first labels of a namespace. A path comes twice, so that they stay JSON."""
    paths = ", ".join(f"'$[{n}]'" for n in (0, *range(depth)))
    return f"json_extract({namespace}, {paths})"


_VERSION_2: Final = (
    *(f"CREATE INDEX items_{n} ON items ({first_labels('namespace', n)})" for n in INDEXED_DEPTHS),
    f"PRAGMA user_version = {VERSION}",
)
"""Version 2 has the tables of version 1, and reads its rows as they are. The new number keeps an
older lcel from misreading what is written from now on."""

_TABLES: Final = (
    """CREATE TABLE records (
        thread TEXT NOT NULL, namespace TEXT NOT NULL, position INTEGER NOT NULL,
        record TEXT NOT NULL, PRIMARY KEY (thread, namespace, position))""",
    """CREATE TABLE items (
        namespace TEXT NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL,
        created REAL NOT NULL, updated REAL NOT NULL, lifetime REAL, expires REAL,
        PRIMARY KEY (namespace, key))""",
    f"PRAGMA application_id = {APPLICATION}",
    *_VERSION_2,
)

durable: Final = ContextVar("lcel.graph.durable", default=False)
"""Whether this run's commits wait for the disk, even on a connection that was set not to."""

_shared: Final = ContextVar[frozenset[int]]("lcel.graph.shared", default=frozenset())
"""The `id` of each connection that had no open writes when this run began. Any that it has now
are those of the run's nodes, which are committed along with their results."""

_locks: Final = WeakValueDictionary[int, Any]()
"""By the `id` of a connection, which a saver and a store may share."""
_sharing: Final = Lock()


class Database(Sql):
    """A connection that threads take turns at. Open it with `check_same_thread=False`.

    Its settings stay as its owner chose them.
    """

    _is_private = False
    """Whether lcel has opened the connection, so that nobody else writes through it."""

    def __init__(self, conn: sqlite3.Connection) -> None:
        if not isinstance(conn, sqlite3.Connection):
            raise TypeError(
                f"Got {conn!r}, but this needs a sqlite3 connection. For a path, write: "
                f"with {type(self).__name__}.from_conn_string(path) as opened: ..."
            )
        self._connection = conn
        with _sharing:
            self._lock = _locks.setdefault(id(conn), Lock())
        with self._turn():
            is_new = _is_empty(conn)
            self._is_old = not is_new and _version(conn) < VERSION
        if is_new:
            self._make_tables()

    def _make_tables(self) -> None:
        with self._turn(writes=True):
            if _is_empty(self._connection):  # Another process may have come first.
                for statement in _TABLES:
                    self._connection.execute(statement)

    @classmethod
    @contextmanager
    def from_conn_string(cls, path: str | os.PathLike[str], **options: Any) -> Iterator[Self]:
        """Open or create the file at `path` for a `with` block."""
        with closing(connect(path)) as connection:
            if _is_empty(connection):
                _use_a_write_ahead_log(connection)
            connection.execute("PRAGMA synchronous = FULL")
            connection.execute("PRAGMA secure_delete = ON")  # What is pruned leaves no trace.
            connection.execute("PRAGMA wal_autocheckpoint = 200")
            with closing(cls(connection, **options)) as opened:
                opened._is_private = True
                yield opened

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    @contextmanager
    def _turn(self, *, writes: bool = False) -> Iterator[None]:
        """The sole use of the connection. Whatever its mode, no transaction of ours stays open."""
        conn = self._connection
        with self._lock:
            # With `autocommit=False`, even a read opens a transaction. It is ended below, unless
            # that would commit the owner's writes.
            autocommit = getattr(conn, "autocommit", None)  # It came with Python 3.12.
            if not writes and (autocommit is not False or _has_open_writes(conn)):
                yield
                return
            if id(conn) not in _shared.get() and _has_open_writes(conn):
                raise StorageError(
                    "This connection has an open transaction, and saving would commit it. Call "
                    "commit() or rollback() first, or give lcel a connection of its own."
                )
            waiting = _on_the_disk(conn) if writes and durable.get() else nullcontext()
            with waiting, _transaction(conn):
                yield

    def _add_if_clean(self, clean: set[int]) -> None:
        with self._lock:
            if not _has_open_writes(self._connection):
                clean.add(id(self._connection))

    def _rows(self, query: str, parameters: Parameters) -> list[Any]:
        with self._turn():
            return selected(self._connection, _named(query), parameters).fetchall()

    def _commit(self, statements: Sequence[Statement], only_if: Statement | None = None) -> int:
        conn = self._connection
        count = 0
        with self._turn(writes=True):
            if only_if is not None and not conn.execute(_named(only_if[0]), only_if[1]).fetchall():
                return 0
            for statement, parameters in statements:
                count += conn.execute(_named(statement), parameters).rowcount
            # An old file is upgraded by its first write, so that to read it changes nothing.
            if self._is_old and _version(conn) < VERSION:
                for statement in _VERSION_2:
                    conn.execute(statement)
        self._is_old = False
        return count


def _named(statement: str) -> str:
    return statement.format(records="records", items="items")


def share_connections(*storages: object) -> Program[None]:
    """As a run begins, let its nodes write in the transactions of its saver and its store."""
    clean = set(_shared.get())
    for each in storages:
        if not isinstance(each, Database) or each._is_private:
            continue
        if id(each._connection) not in clean:  # Or else the run around this one has shared it.
            yield storing(each, each._add_if_clean, clean)
            _shared.set(frozenset(clean))


@contextmanager
def _transaction(conn: sqlite3.Connection) -> Iterator[None]:
    commit: Callable[[], object] = conn.commit
    rollback: Callable[[], object] = conn.rollback
    if getattr(conn, "autocommit", None) is True:  # In this mode those two do nothing.
        commit = partial(conn.execute, "COMMIT")
        rollback = partial(conn.execute, "ROLLBACK")
    if not conn.in_transaction:
        conn.execute("BEGIN IMMEDIATE")  # Only then does SQLite wait for another writer.
    try:
        yield
        commit()
    except BaseException:
        if conn.in_transaction:
            rollback()
        raise


class _Seen(Exception):
    pass


def _has_open_writes(conn: sqlite3.Connection) -> bool:
    if getattr(conn, "autocommit", None) is not False:
        return conn.in_transaction
    # In this mode a transaction is always open. Python does not say whether it has written
    # anything, but a backup of it then reports that it is busy.
    statuses = []

    def stop(status: int, *_: int) -> None:
        statuses.append(status)
        raise _Seen

    with closing(sqlite3.connect(":memory:")) as nowhere, suppress(_Seen):
        conn.backup(nowhere, pages=1, progress=stop)
    return statuses == [sqlite3.SQLITE_BUSY]


def _version(conn: sqlite3.Connection) -> int:
    version: int = selected(conn, "PRAGMA user_version").fetchone()[0]
    return version


@contextmanager
def _on_the_disk(conn: sqlite3.Connection) -> Iterator[None]:
    """A commit in this block waits for the disk, as it does from the level FULL, which is 2."""
    with ExitStack() as after:
        level = selected(conn, "PRAGMA synchronous").fetchone()[0]
        if level < 2:
            conn.execute("PRAGMA synchronous = FULL")
            after.callback(conn.execute, f"PRAGMA synchronous = {level}")
        yield


def selected(
    conn: sqlite3.Connection, query: str, parameters: Parameters | tuple[()] = ()
) -> sqlite3.Cursor:
    """Rows as tuples, whatever the connection's owner has asked for."""
    cursor = conn.execute(query, parameters)
    cursor.row_factory = None
    return cursor


def connect(path: str | os.PathLike[str]) -> sqlite3.Connection:
    try:
        return sqlite3.connect(
            path, timeout=PATIENCE, isolation_level=None, check_same_thread=False
        )
    except sqlite3.OperationalError as error:
        raise StorageError(f"Cannot open {os.fspath(path)!r}. Does its folder exist?") from error


def _is_empty(connection: sqlite3.Connection) -> bool:
    """It only reads, and raises if the file is neither empty nor one that we can use."""
    remedy = "It was left untouched. Give lcel a file of its own."
    try:
        application, version, tables = selected(
            connection,
            """SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)
            FROM pragma_application_id, pragma_user_version""",
        ).fetchone()
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorname != "SQLITE_NOTADB":
            raise
        raise StorageError(f"This file is not a SQLite database. {remedy}") from error
    if not (application or version or tables):
        return True
    if application != APPLICATION:
        raise StorageError(f"This database belongs to another program. {remedy}")
    if not 1 <= version <= VERSION:
        raise StorageError(
            f"This database has format version {version}, and this lcel reads up to {VERSION}. "
            "It was left untouched. Upgrade lcel."
        )
    return False


def _use_a_write_ahead_log(connection: sqlite3.Connection) -> None:
    deadline = time.monotonic() + PATIENCE
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            break
        except sqlite3.OperationalError as error:  # For this change, SQLite itself never waits.
            if error.sqlite_errorname != "SQLITE_BUSY" or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
