"""Remembering what a node gave for an input."""

from __future__ import annotations

import json
import math
import pickle
import time
from collections.abc import Callable
from copy import deepcopy
from hashlib import blake2b
from typing import Any, NamedTuple, Protocol, runtime_checkable

from lcel.graph.storage.encoding import Codec

# Pickles are only compared here, and never loaded.
_FINGERPRINT = Codec(keep=lambda value: pickle.dumps(value).hex())


class CachePolicy(NamedTuple):
    """Inputs count as the same if `key_func` gives the same for them. `ttl` is in seconds."""

    key_func: Callable[[Any], object] | None = None
    ttl: float | None = None

    def key(self, value: object) -> str:
        chosen = self.key_func(value) if self.key_func else value
        text = json.dumps(_FINGERPRINT.encode(chosen, "A cached node's input"), sort_keys=True)
        return blake2b(text.encode()).hexdigest()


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

    def get(self, namespace: str, key: str) -> Any:
        entries = self._entries.get(namespace, {})
        value, expires = entries.get(key, (None, 0))
        if time.monotonic() < expires:
            return deepcopy(value)
        entries.pop(key, None)
        return None

    def set(self, namespace: str, key: str, value: Any, ttl: float | None) -> None:
        expires = math.inf if ttl is None else time.monotonic() + ttl
        self._entries.setdefault(namespace, {})[key] = deepcopy(value), expires

    def clear(self, namespace: str | None = None) -> None:
        if namespace is None:
            self._entries.clear()
        else:
            self._entries.pop(namespace, None)
