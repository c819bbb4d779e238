"""The saver and the store on a Postgres server, which workers on several machines may share."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Any, Self

from lcel.base.extras import extra
from lcel.graph.storage.locks import Locks
from lcel.graph.storage.sql import Parameters, Sql, Statement
from lcel.graph.storage.sql_saver import HAS_THE_RECORD, SqlSaver
from lcel.graph.storage.sql_store import SqlStore
from lcel.graph.storage.stores import TTLConfig

if TYPE_CHECKING:
    from psycopg_pool import ConnectionPool


class _Postgres(Sql):
    """On a `psycopg_pool.ConnectionPool`, whose settings stay as its owner chose them."""

    def __init__(self, conn: ConnectionPool[Any]) -> None:
        with extra("postgres"):
            from lcel.graph.storage.postgres_server import PostgresServer

        self._server = PostgresServer(conn, type(self).__name__)
        self.setup()

    @classmethod
    @contextmanager
    def from_conn_string(cls, conn_string: str, **options: Any) -> Iterator[Self]:
        """Connect for a `with` block. It takes a URL, or "host=... dbname=..."."""
        with extra("postgres"):
            from lcel.graph.storage.postgres_server import pool_for

        with pool_for(conn_string) as pool, closing(cls(pool, **options)) as opened:
            yield opened

    def setup(self) -> None:
        """Make the tables, unless they are there. Opening a saver or a store does this too."""
        self._server.make_tables()

    def close(self) -> None:
        """A pool of your own stays open."""
        self._server.locks.close()

    def _rows(self, query: str, parameters: Parameters) -> list[Any]:
        return self._server.rows(query, parameters)

    def _commit(self, statements: Sequence[Statement], only_if: Statement | None = None) -> int:
        return self._server.commit(statements, only_if)


class PostgresSaver(_Postgres, SqlSaver):
    """Checkpoints on a Postgres server. It needs the `postgres` extra."""

    def _page(self, given: Parameters) -> list[tuple[int, str | None]]:
        return self._server.page(given)

    def _append(self, rows: Sequence[Parameters]) -> bool:
        retries_before = self._server.retries
        if self._server.append(rows):
            return True
        # If a connection was lost, the record that is in the way may be that of our first try.
        return self._server.retries != retries_before and bool(self._rows(HAS_THE_RECORD, rows[-1]))

    def _locks_for_runs(self) -> Locks:
        return self._server.locks


class PostgresStore(_Postgres, SqlStore):
    """A store on a Postgres server. It needs the `postgres` extra."""

    def __init__(self, conn: ConnectionPool[Any], *, ttl: TTLConfig | None = None) -> None:
        SqlStore.__init__(self, ttl)
        _Postgres.__init__(self, conn)

    def _is_read_only(self, error: Exception) -> bool:
        return getattr(error, "sqlstate", None) == "25006"  # read_only_sql_transaction

    def _indexed_under(self, depth: int) -> str:
        return self._server.indexed_under(depth)

    def close(self) -> None:
        self.stop_ttl_sweeper()
        super().close()
