"""The locks of a worker's runs, as advisory locks on one connection of their own.

The server ends them with that connection. While any is held, it stays in a transaction, since only
then does PgBouncer keep it on one session, and close that session if the worker dies. The
transaction writes nothing and keeps no snapshot, so it does not hold up a vacuum.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import Any, Final

from psycopg import Connection, OperationalError
from psycopg.pq import TransactionStatus

from lcel.graph.storage.locks import Locks
from lcel.graph.storage.postgres_calls import gives_a_row

_BEGIN: Final = """BEGIN ISOLATION LEVEL READ COMMITTED;
    SET LOCAL idle_in_transaction_session_timeout = 0;
    SET LOCAL tcp_keepalives_idle = 10;
    SET LOCAL tcp_keepalives_interval = 5;
    SET LOCAL tcp_keepalives_count = 3;"""
"""With these keepalives, the server notices within half a minute that a machine has gone."""


class AdvisoryLocks(Locks):
    """`patiently` calls a function until the server is there."""

    def __init__(
        self, connect: Callable[[], Connection[Any]], patiently: Callable[[Callable[[], Any]], Any]
    ) -> None:
        super().__init__()
        self._connect = connect
        self._patiently = patiently
        self._connection: Connection[Any] | None = None

    def _lock(self, number: int) -> bool:
        is_ours: bool = self._patiently(lambda: self._run(_taking(number)))
        if not is_ours:  # The try may have begun a transaction that no lock needs.
            self._finish("SELECT true")
        return is_ours

    def _unlock(self, number: int) -> None:
        self._finish(f"SELECT WHERE pg_advisory_unlock({number})")

    def _finish(self, statement: str) -> None:
        """Run `statement`, and end the transaction if no lock is left."""
        try:
            self._run(statement if self._held else f"{statement}; COMMIT")
        except OperationalError:  # All the locks have ended with the connection.
            self._restore()

    def restore(self) -> None:
        """After some connection was lost, take the locks again if this one was too."""
        if self._turn.acquire(blocking=False):  # Or else whoever has the turn finds out.
            try:
                self._restore()
            finally:
                self._turn.release()

    def _restore(self) -> None:
        """Any statement will do, since `_run` takes the held locks again on a new connection."""
        for _ in range(2):  # The first may only show that the connection is lost.
            with suppress(OperationalError):
                if self._held:
                    self._run("SELECT true")
                return

    def close(self) -> None:
        with self._turn:
            self._held.clear()
            self._disconnect()

    def _disconnect(self) -> None:
        if self._connection is not None:
            self._connection.close()
            self._connection = None

    def _run(self, statement: str) -> bool:
        """Whether `statement` gives a row."""
        try:
            if self._connection is None:
                self._connection = self._connect()
            if self._connection.pgconn.transaction_status == TransactionStatus.IDLE:
                # This takes again the locks that ended with a lost connection. If another run has
                # one by now, `Hold` stops whichever of the two writes second.
                statement = ";".join([_BEGIN, *map(_taking, self._held), statement])
            return gives_a_row(self._connection, statement)
        except BaseException:
            self._disconnect()  # What it holds is no longer known.
            raise


def _taking(number: int) -> str:
    return f"SELECT WHERE pg_try_advisory_lock({number})"
