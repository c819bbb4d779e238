"""What the saver and the store need of a SQL database."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Final, TypeAlias

PATIENCE: Final = 30.0
"""Seconds to wait for another process's write, or for a server to come back."""

INDEXED_DEPTHS: Final = range(1, 5)
"""The lengths of the prefixes whose items an index has in the order of their age."""

_LARGEST_PAGE: Final = 256

Parameters: TypeAlias = Mapping[str, object]
Statement: TypeAlias = tuple[str, Parameters]


class Sql(ABC):
    """A statement calls the tables `{records}` and `{items}`, and a parameter `:name`."""

    @abstractmethod
    def _rows(self, query: str, parameters: Parameters) -> list[Any]:
        """All that a query gives, as tuples."""

    @abstractmethod
    def _commit(self, statements: Sequence[Statement], only_if: Statement | None = None) -> int:
        """One transaction, unless the query `only_if` gives no row. Count the rows that change.

        Transactions with the same parameter `thread` come one after the other.
        """

    def _change(self, statement: str, parameters: Parameters) -> int:
        return self._commit([(statement, parameters)])


def page_sizes(first: int) -> Iterator[int]:
    """They grow, so that a short read fetches little and a long one takes few queries."""
    size = first
    while True:
        yield size
        size = min(4 * size, _LARGEST_PAGE)
