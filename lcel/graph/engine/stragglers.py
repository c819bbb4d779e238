"""The subgraphs that still run when a call beside them pauses their node.

`asyncio.gather` raises the first pause at once, and leaves its other tasks running. If the node
ended then, a subgraph among them could not save the step that it is in, and would do it again.
"""

from __future__ import annotations

from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager


class Stragglers:
    """Those of one attempt at a task. A stream is never one, since its reader may have left."""

    def __init__(self) -> None:
        self._ends: set[Future[None]] = set()

    @contextmanager
    def running(self) -> Iterator[None]:
        end = Future[None]()  # Not asyncio's, since the call may be on another loop.
        end.set_running_or_notify_cancel()  # So a waiter that is cancelled leaves it as it is.
        self._ends.add(end)
        try:
            yield
        finally:
            self._ends.remove(end)
            end.set_result(None)

    async def finished(self) -> None:
        import asyncio

        while ends := [*self._ends]:  # A task may go on from one subgraph to the next.
            await asyncio.wrap_future(ends[0])
