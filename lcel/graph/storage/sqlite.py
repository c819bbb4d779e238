"""The SQLite file that savers and stores share: opening it, and its format version."""

from __future__ import annotations

import os
import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, nullcontext
from contextvars import ContextVar
from threading import Lock
from typing import Any, Final, Self, TypeAlias
from weakref import WeakValueDictionary

from lcel.graph.storage.encoding import StorageError

APPLICATION: Final = int.from_bytes(b"lcel")
VERSION: Final = 1
PATIENCE: Final = 30.0
"""Seconds to wait for another process's write."""

_TABLES: Final = (
    """CREATE TABLE records (
        thread TEXT NOT NULL, namespace TEXT NOT NULL, position INTEGER NOT NULL,
        record TEXT NOT NULL, PRIMARY KEY (thread, namespace, position))""",
    """CREATE TABLE items (
        namespace TEXT NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL,
        created REAL NOT NULL, updated REAL NOT NULL, lifetime REAL, expires REAL,
        PRIMARY KEY (namespace, key))""",
    f"PRAGMA application_id = {APPLICATION}",
    f"PRAGMA user_version = {VERSION}",
)

Parameters: TypeAlias = Sequence[object] | Mapping[str, object]

durable: Final = ContextVar("lcel.graph.durable", default=False)
"""Whether this run's writes must survive a power cut."""

_locks: Final = WeakValueDictionary[int, Any]()
"""By the `id` of a connection, which a saver and a store may share."""
_sharing: Final = Lock()


class Database:
    """A connection that threads take turns at. Open it with `check_same_thread=False`.

    Its settings stay as its owner chose them.
    """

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
        if is_new:
            with self._turn(writes=True):
                for statement in _TABLES if _is_empty(conn) else ():  # Another process may win.
                    conn.execute(statement)

    @classmethod
    @contextmanager
    def from_conn_string(cls, path: str | os.PathLike[str], **options: Any) -> Iterator[Self]:
        """Open or create the file at `path` for a `with` block."""
        with closing(connect(path)) as connection:
            if _is_empty(connection):
                _use_a_write_ahead_log(connection)
            connection.execute("PRAGMA synchronous = NORMAL")
            connection.execute("PRAGMA wal_autocheckpoint = 200")
            with closing(cls(connection, **options)) as opened:
                yield opened

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    @contextmanager
    def _turn(self, *, writes: bool = False) -> Iterator[None]:
        """The sole use of the connection. Whatever its mode, no transaction of ours stays open."""
        conn = self._connection
        with self._lock, _on_the_disk(conn) if writes and durable.get() else nullcontext():
            autocommit = getattr(conn, "autocommit", None)
            if not writes and autocommit is not False:
                yield
                return
            if not conn.in_transaction:
                conn.execute("BEGIN IMMEDIATE")
            try:
                yield
                conn.execute("COMMIT") if autocommit is True else conn.commit()
            except BaseException:
                if conn.in_transaction:
                    conn.execute("ROLLBACK") if autocommit is True else conn.rollback()
                raise

    def _rows(self, query: str, parameters: Parameters) -> list[Any]:
        with self._turn():
            return selected(self._connection, query, parameters).fetchall()

    def _change(self, statement: str, parameters: Parameters) -> int:
        """Commit one statement, and count the rows that it changed."""
        with self._turn(writes=True):
            return self._connection.execute(statement, parameters).rowcount


@contextmanager
def _on_the_disk(conn: sqlite3.Connection) -> Iterator[None]:
    """A commit in this block waits for the disk, as it does from the level FULL, which is 2."""
    with ExitStack() as after:
        if (level := selected(conn, "PRAGMA synchronous").fetchone()[0]) < 2:
            conn.execute("PRAGMA synchronous = FULL")
            after.callback(conn.execute, f"PRAGMA synchronous = {level}")
        yield


def selected(conn: sqlite3.Connection, query: str, parameters: Parameters = ()) -> sqlite3.Cursor:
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
    if version != VERSION:
        raise StorageError(
            f"This database has format version {version}, and this lcel reads {VERSION}. "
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
