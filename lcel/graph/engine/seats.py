"""Where a task of asyncio's stands among those that were made along with it, as by `gather`.

The tasks of a `gather` reach a subgraph in any order, but they are made in the order of its
arguments. asyncio does not say which those are. So while a saved graph runs on a loop, a task
factory notes them, and leaves the making to the factory that was there.

In `gather(one(1), one(2))`, the task that calls `gather` is the *host*. The two new tasks are the
*guests* of one *party*, with the seats `Seat("one", 0, 2)` and `Seat("one", 1, 2)`.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, Final, NamedTuple
from weakref import WeakKeyDictionary, WeakSet

from lcel.concurrency.strands import current_strand, current_task, strand_of

if TYPE_CHECKING:
    import asyncio


class Seat(NamedTuple):
    """What is the same for a task each time that its node runs."""

    function: str
    number: int
    out_of: int


class _Party:
    """The tasks that one task has made without waiting in between."""

    def __init__(self) -> None:
        self.host: object = current_strand()
        self.size: int = 0
        self.is_open: bool = True

    def close(self) -> None:
        self.is_open = False


class _Guest(NamedTuple):
    party: _Party
    function: str
    number: int


class _Host:
    """A task that makes tasks."""

    def __init__(self) -> None:
        self._party: _Party | None = None
        self._last: dict[str, tuple[_Party, WeakSet[asyncio.Future[Any]]]] = {}
        """By function: the last party to have tasks of it, and those tasks."""

    def open_party(self, loop: asyncio.AbstractEventLoop) -> _Party:
        if self._party is None or not self._party.is_open:
            self._party = _Party()
            loop.call_soon(self._party.close)  # Once the host waits, and before any guest runs.
        return self._party

    def seat(self, task: asyncio.Future[Any], function: str, party: _Party) -> None:
        """Count `task` in its party. It has no seat while an earlier party runs its function."""
        guest = _Guest(party, function, party.size)
        party.size += 1
        last_party, tasks = self._last.get(function, (None, WeakSet()))
        if last_party is not party:
            if not all(each.done() for each in tasks):
                return  # Two parties at once have like seats, which only chance would tell apart.
            tasks = WeakSet()
            self._last[function] = party, tasks
        tasks.add(task)
        _guests[strand_of(task)] = guest


_guests: Final = WeakKeyDictionary[object, _Guest]()
"""By strand."""
_hosts: Final = WeakKeyDictionary[object, _Host]()
"""By task."""
_is_in_a_run: Final = ContextVar("lcel.graph.seating", default=False)


def seats_between(stray: object, node: object) -> tuple[Seat, ...]:
    """The seat of the strand `stray`, and of each that has led to it from the strand `node`.

    It is empty if anything else lies between them, such as a thread of the user's.
    """
    seats = []
    while stray is not node:
        if stray not in _guests:
            return ()
        party, function, number = _guests[stray]
        seats.append(Seat(function, number, party.size))
        stray = party.host
    return tuple(seats)


@contextmanager
def seating() -> Iterator[None]:
    """Give seats to the tasks that are made from this context. Many runs may share the loop."""
    import asyncio

    loop = asyncio.get_running_loop()
    former: Any = loop.get_task_factory()
    # An eager task runs before the rest of its party is made, so it cannot have a seat.
    if _is_eager(former):
        yield
        return
    factory = former if isinstance(former, _Factory) else _Factory(former)
    loop.set_task_factory(factory)
    _is_in_a_run.set(True)
    factory.runs += 1
    try:
        yield
    finally:
        factory.runs -= 1
        is_replaced = loop.get_task_factory() is not factory
        if not factory.runs and not is_replaced:
            loop.set_task_factory(factory.former)


def _is_eager(factory: object) -> bool:
    """All of `create_eager_task_factory` have one code. anyio looks for it, and fails if hidden."""
    import asyncio

    eager = getattr(asyncio, "eager_task_factory", None)
    return eager is not None and getattr(factory, "__code__", None) is eager.__code__


class _Factory:
    def __init__(self, former: Any) -> None:
        self.former: Any = former
        self.runs: int = 0

    def __call__(self, loop: asyncio.AbstractEventLoop, coroutine: Any, **options: Any) -> Any:
        maker = current_task() if _is_in_a_run.get() else None
        if maker is None:
            return self._make(loop, coroutine, options)
        host = _hosts.setdefault(maker, _Host())
        party = host.open_party(loop)
        task = self._make(loop, coroutine, options)
        if strand_of(task) not in _guests:  # The former factory may be around one like this.
            host.seat(task, getattr(coroutine, "__qualname__", ""), party)
        return task

    def _make(self, loop: asyncio.AbstractEventLoop, coroutine: Any, options: Any) -> Any:
        import asyncio

        if self.former is None:
            return asyncio.Task(coroutine, loop=loop, **options)
        return self.former(loop, coroutine, **options)
