"""A limit on how often steps may start."""

from __future__ import annotations

import heapq
from functools import lru_cache
from threading import Lock
from time import monotonic
from uuid import UUID, uuid4

from lcel.extend import (
    Attempt,
    Input,
    Keywords,
    Layer,
    Operations,
    Output,
    Planning,
    Sleep,
    planned,
)


class RateLimit:
    """At most `per_second` starts a second, evenly spaced, among all the steps that are given it.

    It spans threads and event loops. Each other process that it is sent to has one of its own.
    """

    def __init__(self, per_second: float) -> None:
        if not (isinstance(per_second, int | float) and per_second > 0):
            raise ValueError(
                f"Got per_second={per_second!r}, but a rate is a number above 0. "
                "For one call a minute, write 1 / 60."
            )
        self.per_second = per_second
        self._id, self._lock = uuid4(), Lock()
        self._next = 0.0
        self._given_back: list[float] = []

    def _reserve(self) -> float:
        """The time of the earliest turn that is free."""
        with self._lock:
            now = monotonic()
            while self._given_back:
                if (turn := heapq.heappop(self._given_back)) >= now:
                    return turn
            turn = max(now, self._next)
            self._next = turn + 1 / self.per_second
            return turn

    def _give_back(self, turn: float) -> None:
        with self._lock:
            heapq.heappush(self._given_back, turn)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, RateLimit) and other.per_second == self.per_second

    def __hash__(self) -> int:
        return hash(self.per_second)

    def __reduce__(self) -> tuple[object, ...]:
        return _in_this_process, (self._id, self.per_second)

    def __repr__(self) -> str:
        return f"RateLimit({self.per_second!r})"


@lru_cache(maxsize=1024)
def _in_this_process(id: UUID, per_second: float) -> RateLimit:
    """However many jobs bring a limit to a worker, they share one there."""
    return RateLimit(per_second)


class RunnableWithRateLimit(Layer[Input, Output]):
    """What `.with_rate_limit()` gives. A call that is cancelled as it waits gives its turn back."""

    limit: RateLimit

    def wrap(self, step: Operations) -> Operations:
        def plan(value: object, kwargs: Keywords) -> Planning:
            turn = self.limit._reserve()
            try:
                yield from Sleep(max(turn - monotonic(), 0))
            except BaseException:
                self.limit._give_back(turn)
                raise
            return (yield from Attempt(step, value, kwargs))

        # Together, the inputs of a batch would all start at the last one's turn.
        return planned(plan, [step], reads_input=False, together=False)

    def __repr__(self) -> str:
        return (
            super().__repr__() if self.name else f"{self.bound!r}.with_rate_limit({self.limit!r})"
        )
