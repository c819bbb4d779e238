"""A store: dicts by namespace and key, which every thread of a graph shares."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping
from datetime import datetime
from functools import partial
from types import EllipsisType
from typing import Any, NamedTuple, Protocol, TypeAlias, runtime_checkable

from typing_extensions import TypedDict

from lcel.graph.storage.waiting import call_cancellably

Namespace: TypeAlias = tuple[str, ...]


class Item(NamedTuple):
    namespace: Namespace
    key: str
    value: dict[str, Any]
    created_at: datetime
    updated_at: datetime


class TTLConfig(TypedDict, total=False):
    """Times are in minutes. By default nothing expires, and a read renews what it finds."""

    default_ttl: float | None
    refresh_on_read: bool
    sweep_interval_minutes: float


@runtime_checkable
class BaseStore(Protocol):
    """Five methods make any database a store. A subclass gets their async twins."""

    @abstractmethod
    def get(
        self, namespace: Namespace, key: str, *, refresh_ttl: bool | None = None
    ) -> Item | None:
        """The item, or `None` if there is none or it has expired."""

    @abstractmethod
    def put(
        self,
        namespace: Namespace,
        key: str,
        value: Mapping[str, Any],
        *,
        ttl: float | EllipsisType | None = ...,
    ) -> None:
        """Add or replace an item, for `ttl` minutes. `None` is for ever, whatever the default."""

    @abstractmethod
    def delete(self, namespace: Namespace, key: str) -> None:
        """Remove an item, if it is there."""

    @abstractmethod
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
        """The items under a prefix whose values match `filter`, oldest first.

        A filter gives for each key a value, a nested filter, or tests such as `{"$gte": 3}`.
        """

    @abstractmethod
    def list_namespaces(
        self,
        *,
        prefix: Namespace = (),
        suffix: Namespace = (),
        max_depth: int | None = None,
        limit: int = 100,
        offset: int = 0,
    ) -> list[Namespace]:
        """The namespaces in use, sorted. In `prefix` and `suffix`, "*" stands for any label."""

    async def aget(self, namespace: Namespace, key: str, **options: Any) -> Item | None:
        return await call_cancellably(self, partial(self.get, namespace, key, **options))

    async def aput(
        self, namespace: Namespace, key: str, value: Mapping[str, Any], **options: Any
    ) -> None:
        await call_cancellably(self, partial(self.put, namespace, key, value, **options))

    async def adelete(self, namespace: Namespace, key: str) -> None:
        await call_cancellably(self, self.delete, namespace, key)

    async def asearch(self, namespace_prefix: Namespace, /, **options: Any) -> list[Item]:
        return await call_cancellably(self, partial(self.search, namespace_prefix, **options))

    async def alist_namespaces(self, **options: Any) -> list[Namespace]:
        return await call_cancellably(self, partial(self.list_namespaces, **options))
