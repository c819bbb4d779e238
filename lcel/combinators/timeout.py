"""A limit on how long a step may keep its caller waiting."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from concurrent.futures import wait
from threading import TIMEOUT_MAX

from lcel.core.shapes import source
from lcel.extend import Input, Layer, Operations, Output, guarded, start_thread, unwrap


class RunnableWithTimeout(Layer[Input, Output]):
    """What `.with_timeout()` gives. In a stream, `seconds` is the limit for each chunk."""

    seconds: float

    def check(self) -> None:
        if not (isinstance(self.seconds, int | float) and self.seconds > 0):
            raise ValueError(
                f"Got seconds={self.seconds!r}, but a timeout is a number of seconds above 0. "
                "For no limit, leave with_timeout out."
            )

    def wrap(self, step: Operations) -> Operations:
        seconds = min(self.seconds, TIMEOUT_MAX)
        message = f"{step.label or self.bound.get_name()} took over {self.seconds:g} s."

        def guard(work: Callable[[], object]) -> object:
            job = start_thread(work)
            if not wait([job], seconds).done:
                raise TimeoutError(message)
            return unwrap(job.result())

        async def aguard(work: Callable[[], Awaitable[object]]) -> object:
            import asyncio

            try:
                async with asyncio.timeout(seconds) as deadline:
                    return await work()
            except TimeoutError as error:
                if deadline.expired():  # Otherwise it is the step's own.
                    error.args = (message,)
                raise

        return guarded(step, guard, aguard)

    def __repr__(self) -> str:
        if self.name:
            return super().__repr__()
        return f"{source(self.bound)}.with_timeout({self.seconds!r})"
