"""The algebra of chunks: a stream stands for the value that its chunks add up to."""

from __future__ import annotations

from collections.abc import AsyncIterable, Callable, Iterable, Mapping
from itertools import chain
from typing import Any, Final, TypeAlias, TypeVar

T = TypeVar("T")
Chunk: TypeAlias = Any
IgnoredAddErrors: TypeAlias = type[Exception] | tuple[()]


class AddableDict(dict[str, Any]):
    """A dict that adds key by key. A missing key or a `None` adds nothing.

    >>> AddableDict(text="a", n=1) + AddableDict(text="b")
    {'text': 'ab', 'n': 1}
    """

    def __add__(self, other: Mapping[str, Any]) -> AddableDict:
        if not isinstance(other, Mapping):
            return NotImplemented
        rows = _ByKey(())
        rows.add(self)
        rows.add(other)
        return rows.total()

    def __radd__(self, other: Mapping[str, Any]) -> AddableDict:
        return AddableDict(other) + self if isinstance(other, Mapping) else NotImplemented


class Snapshot:
    """A chunk that is the whole value so far, as from a JSON parser. It replaces earlier ones."""

    __slots__ = ()

    def __add__(self, other: Chunk) -> Chunk:
        return other if isinstance(other, Snapshot) else self._plain() + other

    def _plain(self) -> Chunk:
        """The same value with no mark, to which ordinary chunks can be added."""
        return next(plain(self) for plain, kind in _SNAPSHOTS.items() if type(self) is kind)


class _TextSoFar(Snapshot, str): ...


class _ListSoFar(Snapshot, list[Any]): ...


class _DictSoFar(Snapshot, dict[str, Any]): ...


_SNAPSHOTS: Final[dict[type, type]] = {str: _TextSoFar, list: _ListSoFar, dict: _DictSoFar}


def snapshot(value: Chunk) -> Chunk:
    """Text, a list or a dict as a `Snapshot`. Other values cannot be marked, and stay as they are.

    >>> add([snapshot("to"), snapshot("token")])
    'token'
    """
    for plain, marked in _SNAPSHOTS.items():
        if isinstance(value, plain):
            return marked(value)
    return value


JOINS: Final[dict[type, Callable[[list[Chunk]], Chunk]]] = {
    str: "".join,
    bytes: b"".join,
    tuple: lambda parts: tuple(chain.from_iterable(parts)),
}
"""For immutable types whose `+` copies: how to add many chunks at once, in linear time."""


class Sum:
    """A running total of chunks, in linear time. The total of no chunks is `None`.

    Where `+` raises an `ignored` error, the later chunk replaces what came before, as a newer
    version of one value. But if that would lose pieces of text or of a list, it is a `TypeError`,
    unless `ignored` is `Exception` itself.
    """

    __slots__ = ("_ignored", "_is_a_snapshot", "_kind", "_pile", "_value")

    def __init__(self, ignored: IgnoredAddErrors = TypeError) -> None:
        self._ignored = ignored
        self._value: Chunk = None
        self._kind: type | None = None
        self._pile: _Pile | None = None
        self._is_a_snapshot = False

    def add(self, chunk: Chunk) -> None:
        kind = type(chunk)
        if self._pile is not None and kind is self._kind:
            self._pile.add(chunk)
            return
        if isinstance(chunk, Snapshot):
            self._value = chunk._plain()
            self._pile = None
            self._is_a_snapshot = True
            return
        if self._pile is None and self._value is None:
            self._value = chunk
            return
        # This is the second chunk, or one of a new type. Two of a type start a pile, if it has one.
        total = self.total()
        self._pile = None
        if kind is type(total) and (pile := _pile_of(kind, self._ignored)):
            pile.add(total)
            pile.add(chunk)
            self._value = None
            self._kind = kind
            self._pile = pile
        else:
            try:
                self._value = total + chunk
            except self._ignored:
                self._value = self._in_place_of(total, chunk)

    def _in_place_of(self, total: Chunk, chunk: Chunk) -> Chunk:
        """What the sum becomes when `chunk` cannot be added to `total`."""
        if self._is_a_snapshot:
            return chunk
        if chunk is None:
            return total
        has_pieces = _pile_of(type(total), ()) is not None and len(total) > 0
        if not has_pieces or self._ignored is Exception:
            return chunk
        raise TypeError(
            f"A stream gave a {type(chunk).__name__} that cannot be added to the "
            f"{type(total).__name__} before it, which would be lost. Yield chunks of one type "
            "that has +. To give several things, yield each under its key in an AddableDict."
        )

    def total(self) -> Chunk:
        return self._value if self._pile is None else self._pile.total()


class _Joined:
    """A pile of immutable chunks, which are joined only when the total is asked for."""

    def __init__(self, join: Callable[[list[Chunk]], Chunk]) -> None:
        parts: list[Chunk] = []
        self.add = parts.append
        self.total = lambda: join(parts)


class _Extended:
    """A pile of lists. It has a list of its own, so that no chunk is changed."""

    def __init__(self) -> None:
        items: list[object] = []
        self.add = items.extend
        self.total = items.copy


class _ByKey:
    """A pile of rows, with a running total for each key."""

    def __init__(self, ignored: IgnoredAddErrors) -> None:
        self._ignored = ignored
        self._sums: dict[str, Sum] = {}

    def add(self, row: Mapping[str, Chunk]) -> None:
        for key, chunk in row.items():
            # Even a key whose chunks are all `None` is in the total.
            if key not in self._sums:
                self._sums[key] = Sum(self._ignored)
            if chunk is not None:
                self._sums[key].add(chunk)

    def total(self) -> AddableDict:
        return AddableDict({key: each.total() for key, each in self._sums.items()})


_Pile: TypeAlias = _Joined | _Extended | _ByKey
"""Chunks of one type, kept so that adding one more does not copy the rest."""


def _pile_of(kind: type, ignored: IgnoredAddErrors) -> _Pile | None:
    if kind is AddableDict:
        return _ByKey(ignored)
    if kind is list:
        return _Extended()
    return _Joined(JOINS[kind]) if kind in JOINS else None


def gather(chunks: Iterable[Chunk], ignored: IgnoredAddErrors = TypeError) -> Chunk:
    """The whole value that a step is given when it cannot work chunk by chunk."""
    whole = Sum(ignored)
    for chunk in chunks:
        whole.add(chunk)
    return whole.total()


async def agather(chunks: AsyncIterable[Chunk], ignored: IgnoredAddErrors = TypeError) -> Chunk:
    whole = Sum(ignored)
    async for chunk in chunks:
        whole.add(chunk)
    return whole.total()


def add(addables: Iterable[T]) -> T | None:
    """Add up chunks with `+`, or give `None` if there are none.

    >>> add(["to", "ken"])
    'token'
    """
    total: T | None = gather(addables, ())
    return total


async def aadd(addables: AsyncIterable[T]) -> T | None:
    """`add` for an async stream."""
    total: T | None = await agather(addables, ())
    return total
