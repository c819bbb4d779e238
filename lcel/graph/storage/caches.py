"""Remembering what a node gave for an input."""

from __future__ import annotations

import heapq
import math
import time
from collections.abc import Callable, Mapping
from copy import deepcopy
from threading import Lock
from typing import Any, Final, NamedTuple, Protocol, runtime_checkable

from lcel.graph.storage.fingerprints import fingerprint

_OF_THE_THREAD: Final = ("thread_id", "checkpoint_ns", "checkpoint_id", "checkpoint_map")


class CachePolicy(NamedTuple):
    """Inputs count as the same if `key_func` gives the same for them. `ttl` is in seconds."""

    key_func: Callable[[Any], object] | None = None
    ttl: float | None = None

    def key(self, value: object, context: object, configurable: Mapping[str, object]) -> str:
        """A node may also read the context and the config, which often say who is asking."""
        settings = {
            key: setting
            for key, setting in configurable.items()
            if key not in _OF_THE_THREAD and not str(key).startswith("__pregel_")
        }
        return fingerprint([self.key_func(value) if self.key_func else value, context, settings])


@runtime_checkable
class Cache(Protocol):
    """Three methods make any database a cache. Each node has its own `namespace`."""

    def get(self, namespace: str, key: str) -> Any:
        """The value, or `None` if there is none or it has expired."""

    def set(self, namespace: str, key: str, value: Any, ttl: float | None) -> None:
        """Keep `value` for `ttl` seconds, or for ever."""

    def clear(self, namespace: str | None = None) -> None:
        """Forget one namespace, or all."""


class InMemoryCache(Cache):
    """A cache that lasts as long as the process. It keeps copies, and has no limit of size."""

    def __init__(self) -> None:
        self._entries: dict[str, dict[str, tuple[object, float]]] = {}
        self._expiries: list[tuple[float, str, str]] = []
        """A heap, with the entry that expires first on top."""
        self._lock = Lock()

    def get(self, namespace: str, key: str) -> Any:
        with self._lock:
            self._drop_the_expired()
            value, _ = self._entries.get(namespace, {}).get(key, (None, 0))
        return deepcopy(value)

    def set(self, namespace: str, key: str, value: Any, ttl: float | None) -> None:
        kept = deepcopy(value)
        expires = math.inf if ttl is None else time.monotonic() + ttl
        with self._lock:
            self._drop_the_expired()
            self._entries.setdefault(namespace, {})[key] = kept, expires
            if ttl is not None:
                heapq.heappush(self._expiries, (expires, namespace, key))

    def clear(self, namespace: str | None = None) -> None:
        with self._lock:
            if namespace is None:
                self._entries.clear()
            else:
                self._entries.pop(namespace, None)

    def _drop_the_expired(self) -> None:
        now = time.monotonic()
        while self._expiries and self._expiries[0][0] <= now:
            _, namespace, key = heapq.heappop(self._expiries)
            entries = self._entries.get(namespace, {})
            if key in entries and entries[key][1] <= now:  # It may have been set again since.
                del entries[key]
