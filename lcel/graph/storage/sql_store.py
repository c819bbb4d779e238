"""The store, in any SQL database."""

from __future__ import annotations

import json
import time
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from itertools import islice, takewhile
from threading import Event, Thread
from types import EllipsisType
from typing import Any, Final, NamedTuple

from lcel.concurrency.outcomes import logger
from lcel.graph.storage.encoding import Codec, decode_value
from lcel.graph.storage.filters import check_filter, matches
from lcel.graph.storage.sql import INDEXED_DEPTHS, Parameters, Sql, page_sizes
from lcel.graph.storage.stores import BaseStore, Item, Namespace, TTLConfig

_ALIVE: Final = "({items}.expires IS NULL OR {items}.expires > :now)"
_ITEMS: Final = (
    "SELECT namespace, key, value, created, updated, lifetime, rowid FROM {items} WHERE " + _ALIVE
)
UNDER: Final = "namespace > :start AND namespace < :start || '~'"
"""As JSON, a longer namespace begins with the shorter one's text, without its "]"."""


class _Row(NamedTuple):
    """What `_ITEMS` selects."""

    namespace: str
    key: str
    value: str
    created: float
    updated: float
    lifetime: float | None
    rowid: int


class SqlStore(Sql, BaseStore):
    """An expired item is never seen; sweeping frees its space."""

    def __init__(self, ttl: TTLConfig | None) -> None:
        self._ttl = ttl or {}
        if unknown := self._ttl.keys() - TTLConfig.__optional_keys__:
            raise ValueError(f"ttl has {unknown}. Its keys are {[*TTLConfig.__annotations__]}.")
        _seconds(self._ttl.get("default_ttl"))  # A bad one is refused now, not at the first put.
        self._sweeper: tuple[Thread, Event] | None = None

    @abstractmethod
    def _is_read_only(self, error: Exception) -> bool:
        """Whether a write has failed because this is a backup or a replica."""

    @abstractmethod
    def _indexed_under(self, depth: int) -> str:
        """The condition that a namespace begins with `:prefix`, as an index has it."""

    def get(
        self, namespace: Namespace, key: str, *, refresh_ttl: bool | None = None
    ) -> Item | None:
        query = f"{_ITEMS} AND namespace = :namespace AND key = :key"
        rows = self._item_rows(query, _place(namespace, key))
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
        text = json.dumps(Codec().encode(dict(value), f"The item {key!r}"))
        # An expired item may not have been swept yet, and what replaces it counts as new.
        self._change(
            f"""INSERT INTO {{items}} (namespace, key, value, created, updated, lifetime, expires)
            VALUES (:namespace, :key, :value, :now, :now, :lifetime, :now + :lifetime)
            ON CONFLICT (namespace, key) DO UPDATE SET value = :value, updated = :now,
                created = CASE WHEN {_ALIVE} THEN {{items}}.created ELSE :now END,
                lifetime = :lifetime, expires = :now + :lifetime""",
            {**_place(namespace, key), "value": text, "lifetime": lifetime},
        )

    def delete(self, namespace: Namespace, key: str) -> None:
        statement = "DELETE FROM {items} WHERE namespace = :namespace AND key = :key"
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
        _check_page(limit, offset)
        check_filter(filter)
        found: Iterator[_Row]
        if filter:  # Only Python can apply it, so the offset cannot be left to the database.
            rows = self._oldest_first(namespace_prefix, 0, limit)
            fitting = (row for row in rows if matches(decode_value(row.value), filter))
            found = islice(fitting, offset, None)
        else:
            found = self._oldest_first(namespace_prefix, offset, limit)
        return self._read([*islice(found, limit)], refresh_ttl)

    def _oldest_first(self, prefix: Namespace, offset: int, wanted: int) -> Iterator[_Row]:
        given = {"prefix": _text(prefix), "start": _text(prefix)[:-1], "now": time.time()}
        if len(prefix) in INDEXED_DEPTHS:
            under = self._indexed_under(len(prefix))
        else:
            under = UNDER if prefix else "1 = 1"
        query = f"{_ITEMS} AND {under} AND rowid > :after ORDER BY rowid LIMIT :size OFFSET :offset"
        after = 0
        for size in page_sizes(wanted):
            page = self._item_rows(query, {**given, "after": after, "size": size, "offset": offset})
            yield from page
            if len(page) < size:
                return
            after = page[-1].rowid
            offset = 0

    def list_namespaces(
        self,
        *,
        prefix: Namespace = (),
        suffix: Namespace = (),
        max_depth: int | None = None,
        limit: int = 100,
        offset: int = 0,
    ) -> list[Namespace]:
        _check_page(limit, offset)
        _require_a_namespace(prefix)
        _require_a_namespace(suffix)
        # The database narrows them down as far as the first "*".
        start = _text([*takewhile("*".__ne__, prefix)])[:-1]
        query = f"SELECT DISTINCT namespace FROM {{items}} WHERE {_ALIVE} AND {UNDER}"
        rows = self._rows(query, {"start": start, "now": time.time()})
        used = (tuple(json.loads(text)) for (text,) in rows)
        fitting = (n for n in used if _begins(n, prefix) and _begins(n[::-1], suffix[::-1]))
        return sorted({namespace[:max_depth] for namespace in fitting})[offset : offset + limit]

    def _item_rows(self, query: str, parameters: Parameters) -> list[_Row]:
        return [*map(_Row._make, self._rows(query, parameters))]

    def _read(self, rows: list[_Row], refresh: bool | None) -> list[Item]:
        if refresh is None:
            refresh = self._ttl.get("refresh_on_read", True)
        for row in rows:
            if refresh and row.lifetime is not None:
                self._renew(row.namespace, row.key)
        return [*map(_item, rows)]

    def _renew(self, namespace: str, key: str) -> None:
        try:
            self._change(
                """UPDATE {items} SET expires = :now + lifetime
                WHERE namespace = :namespace AND key = :key""",
                {"namespace": namespace, "key": key, "now": time.time()},
            )
        except Exception as error:
            if not self._is_read_only(error):  # A backup is only there to be read.
                raise

    # Sweeping.

    def sweep_ttl(self) -> int:
        """Delete the expired items, and count them."""
        return self._change(f"DELETE FROM {{items}} WHERE NOT {_ALIVE}", {"now": time.time()})

    def start_ttl_sweeper(self, sweep_interval_minutes: float | None = None) -> None:
        """Sweep on a thread, by default every 5 minutes, until stopped or the store is closed."""
        minutes = sweep_interval_minutes or self._ttl.get("sweep_interval_minutes", 5)
        seconds = _seconds(minutes)
        stop = Event()

        def sweep() -> None:
            while not stop.wait(seconds):
                try:
                    self.sweep_ttl()
                except Exception:
                    logger.warning("A sweep of the store failed.", exc_info=True)

        self.stop_ttl_sweeper()
        self._sweeper = Thread(target=sweep, name="lcel-sweeper", daemon=True), stop
        self._sweeper[0].start()

    def stop_ttl_sweeper(self) -> None:
        if self._sweeper is not None:
            thread, stop = self._sweeper
            self._sweeper = None
            stop.set()
            thread.join()


def _text(namespace: object) -> str:
    _require_a_namespace(namespace)
    return json.dumps(namespace)


def _require_a_namespace(namespace: Any) -> None:
    is_a_sequence = isinstance(namespace, tuple | list)
    if not is_a_sequence or not all(isinstance(label, str) and label for label in namespace):
        raise ValueError(
            f"Got the namespace {namespace!r}, but that is a tuple of non-empty strings, "
            "such as ('users', 'ada') or ('notes',)."
        )


def _check_page(limit: object, offset: object) -> None:
    for name, count in (("limit", limit), ("offset", offset)):
        if not isinstance(count, int) or count < 0:
            raise ValueError(f"Got {name}={count!r}, but that is a whole number from 0 up.")


def _place(namespace: Namespace, key: object) -> dict[str, object]:
    return {"namespace": _text(namespace), "key": str(key), "now": time.time()}


def _seconds(minutes: object) -> float | None:
    if minutes is None:
        return None
    if not isinstance(minutes, int | float) or not minutes > 0:
        raise ValueError(f"Got {minutes!r} as a time, but that is a number of minutes above 0.")
    return minutes * 60


def _item(row: _Row) -> Item:
    labels = tuple(json.loads(row.namespace))
    return Item(labels, row.key, decode_value(row.value), _time(row.created), _time(row.updated))


def _time(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


def _begins(namespace: Sequence[str], pattern: Sequence[str]) -> bool:
    return len(namespace) >= len(pattern) and all(p in ("*", n) for n, p in zip(namespace, pattern))
