"""Calling a step in any mode, and seeing the result as a value that can be compared."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from copy import deepcopy
from inspect import iscoroutine
from operator import itemgetter
from threading import get_ident
from typing import Any, Final, NamedTuple

from lcel import Runnable, RunnableConfig
from lcel.concurrency.outcomes import attempt
from lcel.concurrency.streams import closed
from lcel.laws.base import agree, alike
from lcel.laws.loops import run
from lcel.laws.probe import Fault, Kind, Probe, probe
from lcel.laws.reference import Value, total

SYNC: Final = ("invoke", "stream", "transform", "batch", "batch_as_completed")
ASYNC: Final = tuple(f"a{mode}" for mode in SYNC)
MODES: Final = SYNC + ASYNC
STREAMS: Final = ("stream", "transform", "astream", "atransform")
BATCHES: Final = ("batch", "abatch", "batch_as_completed", "abatch_as_completed")
_LAST_TURNS: Final = 10
"""How many turns of the loop a task gets to end in, once its call has ended."""
_MOST_CHUNKS: Final = 10_000


def twin_of_invoke(mode: str) -> str:
    """`invoke` or `ainvoke`, whichever is on the same side as `mode`."""
    return "ainvoke" if mode in ASYNC else "invoke"


class Raised(NamedTuple):
    """An exception, as a value that is equal to others like it."""

    kind: type[BaseException]
    args: tuple[object, ...]

    def __repr__(self) -> str:
        return f"{self.kind.__name__}({', '.join(map(repr, self.args))})"


def comparable(value: Value) -> Value:
    return Raised(type(value), value.args) if isinstance(value, BaseException) else value


def copied(value: Value) -> Value:
    """A deep copy, if one can be made."""
    return attempt(deepcopy, value).value_or(value)


class Endless(Exception):
    """A stream has more chunks than a law will wait for."""


class Seen:
    """What a caller gets: some chunks or outputs, and then perhaps an error."""

    def __init__(self, items: Callable[[], Iterable[Value]] = tuple) -> None:
        self.items: list[Value] = []
        self.error: BaseException | None = None
        try:
            for item in items():
                self.items.append(item)
        except Exception as error:
            self.error = error

    @property
    def whole(self) -> Value:
        """The error, or else the chunks added up."""
        return total(self.items) if self.error is None else comparable(self.error)

    def _compared(self) -> list[Value]:
        errors = [] if self.error is None else [self.error]
        return [*map(comparable, self.items + errors)]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Seen) and alike(self._compared(), other._compared())

    def __repr__(self) -> str:
        return repr(self._compared())


def see(
    step: Runnable, mode: str, pieces: Iterable[Value], config: Any = None, **kwargs: Value
) -> Seen:
    """Call the method named `mode`, under the faults of the current probe.

    `pieces` are the inputs of a batch or the chunks of a transform. Other modes get their sum.
    """
    seen = Seen()
    watcher = probe()

    def start() -> Any:
        feeds: dict[str, Callable[[Any], Any]] = {"transform": iter, "atransform": _feed}
        feed = feeds.get(mode, _as_they_are if "batch" in mode else total)
        return getattr(step, mode)(feed(pieces), config, **kwargs)

    if mode in ASYNC:
        run(_stoppably(start, mode, seen, watcher))
    else:
        with _caught(seen, watcher):
            _receive(start(), mode, seen, watcher)
    if "as_completed" in mode:
        seen.items = _in_order(seen.items)
    return seen


def _in_order(pairs: list[tuple[int, Value]]) -> list[Value]:
    """The outputs as `batch` gives them. One after a gap or a repeat keeps its index, to show."""
    items = []
    for due, (index, output) in enumerate(sorted(pairs, key=itemgetter(0))):
        items.append(output if index == due else (index, output))
    return items


def outcome(step: Runnable, mode: str, x: Value, config: Any = None, **kwargs: Value) -> Value:
    """The whole output for one input, or what was `Raised`."""
    return see(step, mode, [x], config, **kwargs).whole


def behave_alike(
    left: Runnable, right: Runnable, mode: str, x: Value, config: RunnableConfig | None = None
) -> None:
    """Both steps give the same chunks or output, and the same error."""
    agree(see(left, mode, [x], config), see(right, mode, [x], config), mode)


def _as_they_are(inputs: Iterable[Value]) -> Iterable[Value]:
    return inputs if isinstance(inputs, Iterator) else list(inputs)


async def _feed(chunks: Iterable[Value]) -> AsyncIterator[Value]:
    for chunk in chunks:
        yield chunk


@contextmanager
def _caught(seen: Seen, watcher: Probe) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        if isinstance(error, Endless):
            raise
        if not (isinstance(error, Exception) or watcher.stopped or error in watcher.raised):
            raise  # No fault did this: someone has really pressed Ctrl-C.
        seen.error = error


def _wants_more(seen: Seen, watcher: Probe) -> bool:
    if len(seen.items) > _MOST_CHUNKS:
        raise Endless(f"A stream gave {_MOST_CHUNKS} chunks, the last {seen.items[-1]!r}.")
    return Fault("close", len(seen.items)) not in watcher.faults


def _receive(result: Any, mode: str, seen: Seen, watcher: Probe) -> None:
    if mode in ("invoke", "batch"):
        seen.items = result if mode == "batch" else [result]
        return
    with closed(result), suppress(StopIteration):
        while _wants_more(seen, watcher):
            seen.items.append(next(result))


async def _areceive(result: Any, mode: str, seen: Seen, watcher: Probe) -> None:
    if mode in ("ainvoke", "abatch"):
        seen.items = await result if mode == "abatch" else [await result]
        return
    async with closed(result):
        with suppress(StopAsyncIteration):
            while _wants_more(seen, watcher):
                seen.items.append(await anext(result))


async def _stoppably(start: Callable[[], Any], mode: str, seen: Seen, watcher: Probe) -> None:
    """Make an async call that a fault can cancel or time out, and note what it leaves."""
    loop = asyncio.get_running_loop()
    task = asyncio.current_task()
    calling = True
    assert task is not None

    def stop(kind: Kind) -> None:
        if calling and kind == "cancel":
            watcher.stopped = task.cancel()
        elif calling and kind == "timeout" and not deadline.expired():
            deadline.reschedule(loop.time())

    def stop_soon(kind: Kind) -> None:
        with suppress(RuntimeError):  # A thread may reach a point after the loop has closed.
            loop.call_soon_threadsafe(stop, kind)

    def count_down(kind: Kind, turns: int) -> None:
        if turns > 1:
            loop.call_soon(count_down, kind, turns - 1)
        else:
            stop(kind)

    watcher.stop = stop_soon
    for kind, at in watcher.faults:
        if at < 0:  # It counts turns of the loop: see `Fault`.
            loop.call_soon(count_down, kind, -at)
    with _caught(seen, watcher):
        async with asyncio.timeout(None) as deadline:  # It has no time until a fault sets one.
            await _areceive(start(), mode, seen, watcher)
    calling = False
    watcher.stopped |= deadline.expired()
    watcher.left_behind = [*watcher.awaiting[get_ident()], *(asyncio.all_tasks() - {task})]
    if watcher.left_behind:
        for _ in range(_LAST_TURNS):
            await asyncio.sleep(0)
    # asyncio itself closes an async generator that was dropped, in a task.
    watcher.lingering = [t for t in asyncio.all_tasks() - {task} if iscoroutine(t.get_coro())]
