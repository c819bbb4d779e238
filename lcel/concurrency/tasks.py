"""Async concurrency: fan-outs whose tasks never outlive the call that started them.

`asyncio` is imported where it is used, so that a sync program never pays for loading it.
"""

from __future__ import annotations

from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Iterable, Sequence
from contextvars import Context, copy_context
from typing import TYPE_CHECKING, Any, Self, TypeVar

from lcel.concurrency.cancel import Suspended
from lcel.concurrency.contexts import await_in_context
from lcel.concurrency.locations import locate, unlabelled
from lcel.concurrency.outcomes import attach_or_log, masked_error, raise_first
from lcel.concurrency.strands import current_strand, enlist
from lcel.concurrency.streams import EXHAUSTED, closed

if TYPE_CHECKING:
    import asyncio

T = TypeVar("T")


async def stop(tasks: Iterable[asyncio.Task[Any]]) -> None:
    """Cancel `tasks` and wait until they have ended, even if we are cancelled meanwhile."""
    import asyncio

    cancelled = None
    running = {task for task in tasks if task.cancel()}  # It gives `False` for one that has ended.
    while running:
        try:
            _, running = await asyncio.wait(running)
        except asyncio.CancelledError as error:
            cancelled = error
            running = {task for task in running if task.cancel()}
    if cancelled is not None:
        raise cancelled


async def to_its_end(work: Awaitable[object], context: Context | None = None) -> None:
    """Await `work`. A cancellation, however often it is repeated, waits until that has ended."""
    import asyncio

    errors: list[BaseException] = []

    async def guarded() -> None:
        try:
            await work
        except BaseException as error:  # A task would throw an interrupt at the loop.
            errors.append(error)

    # It has a task of its own, since cancelling ours would cancel whatever we await directly.
    task = asyncio.create_task(guarded(), context=context)
    cancelled = None
    while not task.done():
        try:
            await asyncio.wait([task])
        except asyncio.CancelledError as error:
            cancelled = error
    if cancelled is not None:
        attach_or_log(errors, cancelled)
        raise cancelled
    raise_first(errors)


class Nursery:
    """Tasks that end with the `async with` block, and that can send messages to it.

    Unlike a `TaskGroup`, it raises the first error itself, not a group, and its block may
    `yield`, because a failing task never cancels the block's own.
    """

    def __init__(self) -> None:
        import asyncio

        self.loop: asyncio.AbstractEventLoop = asyncio.get_running_loop()
        self.stopping: bool = False
        self.tasks: list[asyncio.Task[None]] = []
        self._inbox: asyncio.Queue[Any] = asyncio.Queue()
        self._errors: list[BaseException] = []
        self._working = 0
        self._strand = current_strand()

    def start(self, work: Callable[..., Awaitable[object]], *args: object) -> None:
        self._working += 1
        self.tasks.append(self.loop.create_task(self._guard(work, args)))

    async def send(self, message: object) -> None:
        """From a task: hand `message` over, and wait until the block asks for another."""
        if not self.stopping:
            wanted = self.loop.create_future()
            self._inbox.put_nowait((message, wanted))
            await wanted

    async def messages(self) -> AsyncGenerator[Any]:
        """What the tasks send, until all have ended or one has failed."""
        while (letter := await self._inbox.get()) is not EXHAUSTED:
            message, wanted = letter
            yield message
            if not wanted.done():
                wanted.set_result(None)

    async def join(self) -> None:
        """Wait until all tasks have ended or one has failed."""
        await self._inbox.get()

    async def _guard(self, work: Callable[..., Awaitable[object]], args: Iterable[object]) -> None:
        import asyncio

        enlist(asyncio.current_task(), self._strand)
        error = None
        try:
            await work(*args)
        except BaseException as raised:
            error = raised
        if error is not None:  # Outside the `except` block, as `masked_error` needs.
            # Once we are stopping, a task's cancellation is our own doing, and no error to report.
            self._errors += masked_error(error) if self.stopping else [error]
            self.stopping = True
        self._working -= 1
        if error is not None or not self._working:
            self._inbox.put_nowait(EXHAUSTED)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: object, leaving: BaseException | None, trace: object) -> None:
        self.stopping = True
        try:
            await stop(self.tasks)
        except BaseException as cancelled:
            attach_or_log(self._errors, cancelled)
            raise
        if leaving is None:
            raise_first(self._errors)
        else:
            attach_or_log(self._errors, leaving)


async def afan_out(
    work: Callable[[int], Awaitable[T]],
    count: int,
    limit: int,
    label: Callable[[int], str] = unlabelled,
) -> list[T]:
    """`[await work(i) for i in range(count)]`, at most `limit` at once, each in its own context.

    Workers recruit workers, so work that never waits needs no task per item.
    The first error cancels the rest. A suspension lets those finish that have begun.
    """
    context = copy_context()

    async def in_own_context(index: int) -> T:
        try:
            own = context.copy()
            return await await_in_context(own, own.run(work, index))
        except Exception as error:
            locate(error, label(index))
            raise

    if count <= 1:  # It has no one to run beside, so it needs no task.
        return [await in_own_context(0)] if count else []
    results: list[Any] = [None] * count
    indices = iter(range(count))
    workers = min(limit, count)
    suspended: dict[int, Suspended] = {}

    async def drain() -> None:
        recruits = 2  # Doubling fills a wide fan-out within a few turns of the loop.
        while not (nursery.stopping or suspended) and (index := next(indices, None)) is not None:
            while recruits and len(nursery.tasks) < workers:
                nursery.start(drain)
                recruits -= 1
            try:
                results[index] = await in_own_context(index)
            except Suspended as suspension:
                suspended[index] = suspension

    async with Nursery() as nursery:
        nursery.start(drain)
        await nursery.join()
    if suspended:  # The lowest index, so that it does not depend on which came first in time.
        raise suspended[min(suspended)]
    return results


async def ainterleaved(
    streams: Sequence[AsyncIterator[T]], limit: int
) -> AsyncGenerator[tuple[int, T]]:
    """The chunks of all `streams` as they come, each with its stream's index.

    Each stream is pulled and closed by one task, which waits until its last chunk was taken.
    """
    import asyncio

    if not streams:
        return
    turn = asyncio.Semaphore(limit)

    async def pump(index: int, stream: AsyncIterator[T]) -> None:
        async with closed(stream):
            while not nursery.stopping:
                async with turn:  # A sibling may fail while we wait for it, hence the second test.
                    chunk = EXHAUSTED if nursery.stopping else await anext(stream, EXHAUSTED)
                if chunk is EXHAUSTED:
                    return
                await nursery.send((index, chunk))

    async with Nursery() as nursery, closed(nursery.messages()) as messages:
        for numbered in enumerate(streams):
            nursery.start(pump, *numbered)
        async for message in messages:
            yield message
