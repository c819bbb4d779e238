"""Watching what happens inside a call, and making it go wrong at a chosen point."""

from __future__ import annotations

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from contextvars import ContextVar
from threading import Condition, get_ident
from typing import Any, Final, Literal, NamedTuple, TypeAlias
from uuid import UUID

from lcel import BaseCallbackHandler, RunnableConfig, ensure_config

PATIENCE: Final = 20.0
"""Seconds to wait for something that must happen. Only a broken law waits that long."""
GRACE: Final = 1.0
"""Seconds for a thread that its caller has left to finish."""

Kind: TypeAlias = Literal["error", "interrupt", "cancel", "timeout", "close"]


class Fault(NamedTuple):
    """Something that goes wrong when a call reaches its point number `at`, counted from 0.

    A point is the start of a step, a chunk that a step is about to yield, or a notice to a
    `Witness`. For "close" it is a chunk that the caller has received. Below 0, it counts the
    turns of the event loop, which needs no help from the step.
    """

    kind: Kind
    at: int


class Injected(Exception):
    """What an "error" fault raises."""


class Probe:
    """What the steps of one call have done. They find it through a context variable."""

    def __init__(self, *faults: Fault) -> None:
        self.faults = faults
        self.points: list[str] = []
        self.raised: list[BaseException] = []
        self.configs: list[tuple[RunnableConfig, RunnableConfig]] = []
        """For each step that takes a config: that one, and what a nested call would inherit."""
        self.unfinished: int = 0
        self.awaiting: defaultdict[int, list[str]] = defaultdict(list)
        """The unfinished async steps of each thread. A call can stop those on its own."""
        self.stop: Callable[[Kind], object] = lambda kind: None
        """How to cancel the call or time it out, from any thread."""
        self.stopped = False
        self.left_behind: list[object] = []
        """The tasks and async steps that had not ended when an async call did."""
        self.lingering: list[object] = []
        """The tasks that had not ended a few turns of the loop later."""
        self.changed: Condition = Condition()

    @contextmanager
    def watching(self) -> Iterator[Probe]:
        token = _current.set(self)
        try:
            yield self
        finally:
            _current.reset(token)

    def reach(self, point: str) -> None:
        with self.changed:
            due = [fault.kind for fault in self.faults if fault.at == len(self.points)]
            self.points.append(point)
        for kind in due:
            if kind == "error":
                raise self.blame(Injected(point))
            if kind == "interrupt":
                raise self.blame(KeyboardInterrupt(point))
            self.stop(kind)

    async def areach(self, point: str) -> None:
        """`reach`, and then a turn of the loop, so that a cancellation can land here."""
        self.reach(point)
        await asyncio.sleep(0)

    def blame(self, error: BaseException) -> BaseException:
        self.raised.append(error)
        return error

    def count(self, change: int) -> None:
        with self.changed:
            self.unfinished += change
            self.changed.notify_all()

    def comes_true(self, condition: Callable[[], object]) -> bool:
        """Wait for what a thread that could not be stopped has yet to do."""
        with self.changed:
            return bool(self.changed.wait_for(condition, PATIENCE))


_current: Final = ContextVar[Probe | None]("lcel.laws.probe", default=None)


def probe() -> Probe:
    return _current.get() or Probe()


@contextmanager
def working(name: str, config: RunnableConfig | None = None) -> Iterator[Probe]:
    """Around the body of a step: its start is a point, and until it ends it is unfinished."""
    watcher = probe()
    if config is not None:
        watcher.configs.append((config, ensure_config()))
    watcher.count(+1)
    try:
        watcher.reach(name)
        yield watcher
    finally:
        watcher.count(-1)


@asynccontextmanager
async def aworking(name: str, config: RunnableConfig | None = None) -> AsyncIterator[Probe]:
    with working(name, config) as watcher:
        (awaiting := watcher.awaiting[get_ident()]).append(name)
        try:
            await asyncio.sleep(0)
            yield watcher
        finally:
            awaiting.remove(name)


class Event(NamedTuple):
    """What a handler was told. `value` is the input, the output or the error."""

    kind: Literal["start", "end", "error"]
    run: UUID
    value: object
    details: dict[str, Any]
    thread: int


class Witness(BaseCallbackHandler):
    """A handler that keeps what it hears. Each notice is a point, so a fault can strike here."""

    raise_error = True

    def __init__(self) -> None:
        self.events: list[Event] = []
        self._heard = Condition()

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"

    def on_chain_start(self, serialized: Any, inputs: Any, *, run_id: UUID, **kwargs: Any) -> Any:
        return self.hear(Event("start", run_id, inputs, kwargs, get_ident()))

    def on_chain_end(self, outputs: Any, *, run_id: UUID, **kwargs: Any) -> Any:
        return self.hear(Event("end", run_id, outputs, kwargs, get_ident()))

    def on_chain_error(self, error: BaseException, *, run_id: UUID, **kwargs: Any) -> Any:
        return self.hear(Event("error", run_id, error, kwargs, get_ident()))

    def keep(self, event: Event) -> None:
        with self._heard:
            self.events.append(event)
            self._heard.notify_all()

    def settled(self) -> list[Event]:
        """The events, once the runs on other threads have ended: a caller may leave those."""

        def is_quiet() -> bool:
            last = {event.run: event for event in self.events}.values()
            return all(event.kind != "start" or event.thread == get_ident() for event in last)

        with self._heard:
            self._heard.wait_for(is_quiet, GRACE)
            return [*self.events]

    def hear(self, event: Event) -> object:
        self.keep(event)
        with working(f"on_chain_{event.kind}"):
            return None


class AsyncWitness(Witness):
    async def hear(self, event: Event) -> None:
        self.keep(event)
        async with aworking(f"on_chain_{event.kind}"):
            pass
