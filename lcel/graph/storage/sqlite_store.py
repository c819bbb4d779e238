"""The store, in a SQLite file or in memory."""

from __future__ import annotations

import json
import operator
import sqlite3
import time
import weakref
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from datetime import UTC, datetime
from itertools import islice
from threading import Event, Thread
from types import EllipsisType
from typing import Any, Final

from lcel.concurrency.outcomes import logger
from lcel.graph.storage.encoding import Codec
from lcel.graph.storage.sqlite import Database, connect, selected
from lcel.graph.storage.stores import BaseStore, Item, Namespace, TTLConfig

_CODEC: Final = Codec()
_ALIVE: Final = "(expires IS NULL OR expires > :now)"
_ITEMS: Final = (
    f"SELECT namespace, key, value, created, updated, lifetime FROM items WHERE {_ALIVE}"
)


class SqliteStore(Database, BaseStore):
    """A store in a SQLite file. An expired item is never seen; sweeping frees its space."""

    def __init__(self, conn: sqlite3.Connection, *, ttl: TTLConfig | None = None) -> None:
        self._ttl = ttl or {}
        if unknown := self._ttl.keys() - TTLConfig.__optional_keys__:
            raise ValueError(f"ttl has {unknown}. Its keys are {[*TTLConfig.__annotations__]}.")
        _seconds(self._ttl.get("default_ttl"))
        super().__init__(conn)
        self._sweeper: tuple[Thread, Event] | None = None

    def get(
        self, namespace: Namespace, key: str, *, refresh_ttl: bool | None = None
    ) -> Item | None:
        query = f"{_ITEMS} AND namespace = :namespace AND key = :key"
        rows = self._rows(query, _place(namespace, key))
        return next(iter(self._read(rows, refresh_ttl)), None)

    def put(
        self,
        namespace: Namespace,
        key: str,
        value: Mapping[str, Any],
        *,
        ttl: float | EllipsisType | None = ...,
    ) -> None:
        if not namespace or not isinstance(value, Mapping):
            raise ValueError(
                f"An item is a dict in a namespace, but got a {type(value).__name__} in "
                f"{namespace!r}. Write put(('notes',), {key!r}, {{'text': ...}})."
            )
        lifetime = _seconds(self._ttl.get("default_ttl") if ttl is ... else ttl)
        text = json.dumps(_CODEC.encode(dict(value), f"The item {key!r}"))
        self._change(
            f"""INSERT INTO items
            VALUES (:namespace, :key, :value, :now, :now, :lifetime, :now + :lifetime)
            ON CONFLICT (namespace, key) DO UPDATE SET value = :value, updated = :now,
                created = CASE WHEN {_ALIVE} THEN created ELSE :now END,
                lifetime = :lifetime, expires = :now + :lifetime""",
            {**_place(namespace, key), "value": text, "lifetime": lifetime},
        )

    def delete(self, namespace: Namespace, key: str) -> None:
        statement = "DELETE FROM items WHERE namespace = :namespace AND key = :key"
        self._change(statement, _place(namespace, key))

    def search(
        self,
        namespace_prefix: Namespace,
        /,
        *,
        filter: Mapping[str, Any] | None = None,
        limit: int = 10,
        offset: int = 0,
        refresh_ttl: bool | None = None,
    ) -> list[Item]:
        # As JSON, a longer namespace begins with the shorter one's text, without its "]".
        query = f"{_ITEMS} AND namespace > :start AND namespace < :start || '~' ORDER BY rowid"
        given = {"start": _text(namespace_prefix)[:-1], "now": time.time()}
        with self._turn(), closing(selected(self._connection, query, given)) as rows:
            found = (row for row in rows if not filter or _matches(_value(row[2]), filter))
            page = list(islice(found, offset, offset + limit))
        return self._read(page, refresh_ttl)

    def list_namespaces(
        self,
        *,
        prefix: Namespace = (),
        suffix: Namespace = (),
        max_depth: int | None = None,
        limit: int = 100,
        offset: int = 0,
    ) -> list[Namespace]:
        _text(prefix), _text(suffix)
        query = f"SELECT DISTINCT namespace FROM items WHERE {_ALIVE}"
        used = (tuple(json.loads(text)) for (text,) in self._rows(query, {"now": time.time()}))
        fitting = (n for n in used if _begins(n, prefix) and _begins(n[::-1], suffix[::-1]))
        return sorted({namespace[:max_depth] for namespace in fitting})[offset : offset + limit]

    def _read(self, rows: list[Any], refresh: bool | None) -> list[Item]:
        if self._ttl.get("refresh_on_read", True) if refresh is None else refresh:
            for namespace, key, *_ in (row for row in rows if row[5] is not None):
                self._renew(namespace, key)
        return [
            Item(tuple(json.loads(namespace)), key, _value(value), _time(created), _time(updated))
            for namespace, key, value, created, updated, _ in rows
        ]

    def _renew(self, namespace: str, key: str) -> None:
        try:
            self._change(
                "UPDATE items SET expires = ? + lifetime WHERE namespace = ? AND key = ?",
                (time.time(), namespace, key),
            )
        except sqlite3.OperationalError as error:
            if error.sqlite_errorname != "SQLITE_READONLY":  # A backup is only there to be read.
                raise

    # Sweeping.

    def sweep_ttl(self) -> int:
        """Delete the expired items, and count them."""
        return self._change(f"DELETE FROM items WHERE NOT {_ALIVE}", {"now": time.time()})

    def start_ttl_sweeper(self, sweep_interval_minutes: float | None = None) -> None:
        """Sweep on a thread, by default every 5 minutes, until stopped or the file is closed."""
        minutes = sweep_interval_minutes or self._ttl.get("sweep_interval_minutes", 5)
        seconds, stop = _seconds(minutes), Event()

        def sweep() -> None:
            while not stop.wait(seconds):
                try:
                    self.sweep_ttl()
                except sqlite3.OperationalError:
                    logger.warning("A sweep of the store failed.", exc_info=True)

        self.stop_ttl_sweeper()
        self._sweeper = Thread(target=sweep, name="lcel-sweeper", daemon=True), stop
        self._sweeper[0].start()

    def stop_ttl_sweeper(self) -> None:
        if self._sweeper is not None:
            (thread, stop), self._sweeper = self._sweeper, None
            stop.set()
            thread.join()

    def close(self) -> None:
        self.stop_ttl_sweeper()
        super().close()


class InMemoryStore(SqliteStore):
    """A store that lasts as long as the process."""

    _is_private = True

    def __init__(self, *, ttl: TTLConfig | None = None) -> None:
        weakref.finalize(self, (connection := connect(":memory:")).close)
        super().__init__(connection, ttl=ttl)


def _text(namespace: object) -> str:
    if not isinstance(namespace, tuple | list) or not all(
        isinstance(label, str) and label for label in namespace
    ):
        raise ValueError(
            f"Got the namespace {namespace!r}, but that is a tuple of non-empty strings, "
            "such as ('users', 'ada') or ('notes',)."
        )
    return json.dumps(namespace)


def _place(namespace: Namespace, key: object) -> dict[str, object]:
    return {"namespace": _text(namespace), "key": str(key), "now": time.time()}


def _seconds(minutes: object) -> float | None:
    if minutes is None:
        return None
    if not isinstance(minutes, int | float) or not minutes > 0:
        raise ValueError(f"Got {minutes!r} as a time, but that is a number of minutes above 0.")
    return minutes * 60


def _value(text: str) -> Any:
    return _CODEC.decode(json.loads(text))


def _time(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


def _begins(namespace: Sequence[str], pattern: Sequence[str]) -> bool:
    return len(namespace) >= len(pattern) and all(p in ("*", n) for n, p in zip(namespace, pattern))


_TESTS: Final[dict[str, Callable[[Any, Any], Any]]] = {
    "$eq": operator.eq,
    "$ne": operator.ne,
    "$gt": operator.gt,
    "$gte": operator.ge,
    "$lt": operator.lt,
    "$lte": operator.le,
}


def _matches(value: object, wanted: object) -> bool:
    if not isinstance(wanted, Mapping):
        return value == wanted
    return all(_meets(value, key, each) for key, each in wanted.items())


def _under(value: dict[str, Any], key: str) -> object:
    """A key that the dict lacks may be a path with dots, such as "author.town"."""
    first, dot, rest = str(key).partition(".")
    if key not in value and dot and isinstance(inner := value.get(first), dict):
        return _under(inner, rest)
    return value.get(key)


def _meets(value: object, key: str, wanted: object) -> bool:
    if not str(key).startswith("$"):
        return isinstance(value, dict) and _matches(_under(value, key), wanted)
    if key not in _TESTS:
        raise ValueError(f"A filter has the test {key!r}. Use one of {list(_TESTS)}.")
    try:
        return bool(_TESTS[key](value, wanted))
    except TypeError:  # The key is missing, or holds something else than is asked about.
        return False
