"""The saver and the store in a SQLite file, which they may share."""

from __future__ import annotations

import os
import sqlite3
import weakref

from lcel.graph.storage.locks import Locks, locks_beside, locks_in_process
from lcel.graph.storage.sql import PATIENCE
from lcel.graph.storage.sql_saver import SqlSaver
from lcel.graph.storage.sql_store import UNDER, SqlStore
from lcel.graph.storage.sqlite_file import Database, connect, first_labels
from lcel.graph.storage.stores import TTLConfig


class SqliteSaver(Database, SqlSaver):
    """Checkpoints in a SQLite file, which threads and processes may share."""

    def __init__(self, conn: sqlite3.Connection) -> None:
        super().__init__(conn)
        [(_, _, file), *_] = self._rows("PRAGMA database_list", {})
        self._file = file and os.path.realpath(file)  # It is empty for a database in memory.

    def _locks_for_runs(self) -> Locks:
        return locks_beside(self._file) if self._file else locks_in_process(self._connection)

    def _scrub(self) -> None:
        """Empty the write-ahead log, unless someone is reading it."""
        if self._is_private:
            with self._lock:
                self._connection.execute("PRAGMA busy_timeout = 0")
                self._connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
                self._connection.execute(f"PRAGMA busy_timeout = {PATIENCE * 1000:.0f}")


class SqliteStore(Database, SqlStore):
    """A store in a SQLite file. An expired item is never seen; sweeping frees its space."""

    def __init__(self, conn: sqlite3.Connection, *, ttl: TTLConfig | None = None) -> None:
        SqlStore.__init__(self, ttl)
        Database.__init__(self, conn)

    def _is_read_only(self, error: Exception) -> bool:
        return getattr(error, "sqlite_errorname", None) == "SQLITE_READONLY"

    def _indexed_under(self, depth: int) -> str:
        if self._is_old:  # Version 1 has no such index.
            return UNDER
        return f"{first_labels('namespace', depth)} = {first_labels(':prefix', depth)}"

    def close(self) -> None:
        self.stop_ttl_sweeper()
        super().close()


class InMemoryStore(SqliteStore):
    """A store that lasts as long as the process."""

    _is_private = True

    def __init__(self, *, ttl: TTLConfig | None = None) -> None:
        connection = connect(":memory:")
        weakref.finalize(self, connection.close)
        super().__init__(connection, ttl=ttl)
