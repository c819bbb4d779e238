"""A limit on how often steps may start."""

from __future__ import annotations

import heapq
from collections.abc import AsyncIterator, Iterator
from time import monotonic
from typing import Final

from lcel.concurrency.effects import Program
from lcel.concurrency.numbers import SharedNumbers
from lcel.concurrency.streams import BufferedStream, closed
from lcel.core.shapes import source
from lcel.extend import (
    Attempt,
    Input,
    Keywords,
    Layer,
    Operations,
    Output,
    Planning,
    Scope,
    Sleep,
    planned,
)

_SLACK: Final = 0.002
"""How late a timer may wake, in seconds, without that holding up the next start."""
_ROUNDING: Final = 1e-6
"""A wait that is shorter than this many seconds is an error of rounding, and counts as over."""


class RateLimit:
    """At most `per_second` starts a second, evenly spaced, among all the steps that are given it.

    It spans threads, event loops and copies, and the processes of this machine that it reaches by
    a pickle or a fork.
    """

    def __init__(self, per_second: float) -> None:
        if not (isinstance(per_second, int | float) and per_second > 0):
            raise ValueError(
                f"Got per_second={per_second!r}, but a rate is a number above 0. "
                "For one call a minute, write 1 / 60."
            )
        self.per_second = per_second
        # The next free turn, the earliest next start, and how far all turns have been put off.
        self._times = SharedNumbers([0.0, 0.0, 0.0])
        self._given_back: list[float] = []

    def _wait(self) -> Program[None]:
        """Take a turn, and wait until it has come."""
        if not self._times.is_within_reach():
            raise ValueError(
                f"{self!r} was sent to another machine, where it cannot know of the other calls. "
                "Leave the executor out, or make a limit in each worker with its share of the rate."
            )
        turn = self._reserve()
        try:
            while seconds := self._start(turn):
                yield from Sleep(seconds)
        except BaseException:  # A cancelled call must not delay those that come after it.
            with self._times.locked():
                heapq.heappush(self._given_back, turn)
            raise

    def _reserve(self) -> float:
        """The earliest turn that is free."""
        with self._times.locked() as times:
            free, _, delay = times
            now = monotonic() - delay
            while self._given_back:
                turn = heapq.heappop(self._given_back)
                if turn >= now:  # One that has passed would count as a late start.
                    return turn
            turn = max(now, free)
            times[0] = turn + 1 / self.per_second
            return turn

    def _start(self, turn: float) -> float:
        """Note a start and give 0, or else give the seconds that are still to wait.

        A start that is late, as after a stalled loop, puts off all the turns behind it.
        """
        with self._times.locked() as times:
            free, earliest, delay = times
            now = monotonic()
            due = max(turn + delay, earliest)
            if now < due - _ROUNDING:
                return due - now
            late = max(now - due - _SLACK, 0)
            times[:] = free, due + late + 1 / self.per_second, delay + late
            return 0

    def __eq__(self, other: object) -> bool:
        return isinstance(other, RateLimit) and other.per_second == self.per_second

    def __hash__(self) -> int:
        return hash(self.per_second)

    def __repr__(self) -> str:
        return f"RateLimit({self.per_second!r})"


class RunnableWithRateLimit(Layer[Input, Output]):
    """What `.with_rate_limit()` gives. A call that is cancelled as it waits gives its turn back."""

    limit: RateLimit

    def wrap(self, step: Operations) -> Operations:
        def plan(value: object, kwargs: Keywords) -> Planning:
            yield from self.limit._wait()
            return (yield from Attempt(step, value, kwargs))

        # Together, the inputs of a batch would all start at the last one's turn.
        limited = planned(plan, [step], reads_input=False, together=False)

        # A turn that was taken before the input had come would not be when the step starts.
        def transform(chunks: Iterator[object], scope: Scope, kwargs: Keywords) -> Iterator[object]:
            yield from limited.transform(iter([*chunks]), scope, kwargs)

        async def atransform(
            chunks: AsyncIterator[object], scope: Scope, kwargs: Keywords
        ) -> AsyncIterator[object]:
            inputs = BufferedStream([chunk async for chunk in chunks])
            async with closed(limited.atransform(inputs, scope, kwargs)) as outputs:
                async for chunk in outputs:
                    yield chunk

        return limited._replace(transform=transform, atransform=atransform)

    def __repr__(self) -> str:
        if self.name:
            return super().__repr__()
        return f"{source(self.bound)}.with_rate_limit({self.limit!r})"
