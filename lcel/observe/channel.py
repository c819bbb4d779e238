"""Carrying items from a run's tasks and threads to one reader, who sets the pace."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Final, Generic, TypeVar

from lcel.concurrency.tasks import Nursery

if TYPE_CHECKING:
    import asyncio

T = TypeVar("T")

CAPACITY: Final = 32
"""How many items may be unread before senders wait."""

STALL: Final = 0.05
"""After how many seconds without a turn the event loop counts as blocked."""


class Channel(Generic[T]):
    """A bounded queue that sync code may send to from anywhere, without a deadlock.

    A sync call made on the event loop keeps the reader from running. So while one lasts, neither
    it nor any thread (it may be waiting for that thread) is held back, and the queue grows.
    """

    def __init__(self) -> None:
        self._items: deque[T] = deque()
        self._closed = False  # The reader has gone.
        self._finished = False  # The producer has ended.
        self._abandoned = False  # The reader went first.
        self._arrival: asyncio.Future[None] | None = None
        self._waiting: deque[Callable[[], object]] = deque()
        self._unanswered: threading.Event | None = None

    # The reader's side.

    async def read(self, produce: Callable[[], Awaitable[object]]) -> AsyncGenerator[T]:
        """What is sent while `produce` runs, and then its error. Leaving early cancels it."""
        import asyncio

        async with Nursery() as nursery:
            self._loop = nursery.loop
            self._thread = threading.get_ident()
            self._reader = asyncio.current_task()
            nursery.start(self._produce, produce)
            try:
                while self._items or not self._finished:
                    while self._items:
                        yield self._items.popleft()
                    self._release_senders()
                    self._arrival = self._loop.create_future()
                    if not (self._items or self._finished):  # A thread may just have sent one.
                        await self._arrival
                    self._arrival = None
            finally:
                self._abandoned = not self._finished
                self._closed = True
                self._release_senders()

    async def _produce(self, produce: Callable[[], Awaitable[object]]) -> None:
        try:
            await produce()
        finally:
            self._finished = True
            self._wake_reader()

    def _wake_reader(self) -> None:
        _resolve(self._arrival)

    def _release_senders(self) -> None:
        while self._waiting:
            self._waiting.popleft()()

    # The senders' side.

    def send(self, item: T) -> Awaitable[None] | None:
        """Queue `item`. If the queue is full a thread waits, and a task gets something to await."""
        if self._closed:
            return None
        self._items.append(item)
        if threading.get_ident() != self._thread:
            self._on_loop(self._wake_reader)
            self._block()
            return None
        if self._arrival is not None:
            self._wake_reader()
        return self if len(self._items) >= CAPACITY else None

    def stop_if_abandoned(self) -> None:
        """Cancel a thread's work once the reader has left. Tasks are cancelled the usual way."""
        if self._abandoned and threading.get_ident() != self._thread:
            import asyncio

            raise asyncio.CancelledError

    def __await__(self) -> Generator[Any, None, None]:
        """Wait for room. This is no coroutine, so sync code is free to drop it unawaited."""
        if threading.get_ident() == self._thread and self._is_full():
            room = self._loop.create_future()
            self._waiting.append(lambda: _resolve(room))
            yield from room

    def _is_full(self) -> bool:
        return len(self._items) >= CAPACITY and not self._closed

    def _block(self) -> None:
        """Hold this thread until there is room, for as long as the event loop keeps turning."""
        is_still_blocked = self._unanswered is not None and not self._unanswered.is_set()
        if not self._is_full() or is_still_blocked:
            return
        import asyncio

        room = threading.Event()
        self._waiting.append(room.set)
        while self._is_full():
            answer = threading.Event()  # The loop sets it at its next turn, if it has one.
            if not self._on_loop(answer.set) or room.wait(STALL):
                return
            # A reader who blocks the loop is merely slow. Anyone else may be waiting for us.
            if not answer.is_set() and asyncio.current_task(self._loop) is not self._reader:
                self._unanswered = answer
                return

    def _on_loop(self, callback: Callable[[], None]) -> bool:
        with suppress(RuntimeError):  # The loop has closed, so nobody is reading.
            self._loop.call_soon_threadsafe(callback)
            return True
        return False


def _resolve(future: asyncio.Future[None] | None) -> None:
    if future is not None and not future.done():
        future.set_result(None)
