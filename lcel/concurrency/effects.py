"""Code that is written once for sync and async, and the one driver that runs it.

A *program* is a generator that yields what it wants done. It is sent the result, or has the error
thrown in, so `try` and `finally` work as usual. Plans and graphs are both programs.
"""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Generator
from functools import partial
from typing import Any, Generic, TypeAlias, TypeVar

from lcel.concurrency import cancel
from lcel.concurrency.offload import in_thread

T = TypeVar("T")
Program: TypeAlias = Generator[Any, Any, T]


class Request(Generic[T]):
    """What a program yields. `yield from request` does the same, and gives the reply its type."""

    __slots__ = ()

    def __iter__(self) -> Program[T]:
        reply: T = yield self
        return reply


class Effect(Request[T]):
    """A call of a function, or in async code of its twin."""

    __slots__ = ("afunc", "args", "func")

    def __init__(
        self, func: Callable[..., T], afunc: Callable[..., Awaitable[T]], *args: object
    ) -> None:
        self.func: Callable[..., T] = func
        self.afunc: Callable[..., Awaitable[T]] = afunc
        self.args: tuple[object, ...] = args

    def run(self) -> T:
        return self.func(*self.args)

    def arun(self) -> Awaitable[T]:
        return self.afunc(*self.args)


class Sleep(Effect[None]):
    """A wait that blocks no event loop, and ends early if the call is cancelled."""

    __slots__ = ("seconds",)

    def __init__(self, seconds: float) -> None:
        super().__init__(cancel.sleep, _asleep, seconds)
        self.seconds: float = seconds


async def _asleep(seconds: float) -> None:
    import asyncio

    await asyncio.sleep(seconds)


def at_once(function: Callable[..., T], *args: object) -> Effect[T]:
    """A call so quick that it may run on the event loop."""

    async def twin(*args: object) -> T:
        return function(*args)

    return Effect(function, twin, *args)


def blocking(function: Callable[..., T], *args: object) -> Effect[T]:
    """A call that may wait, such as for a database. Async code makes it on a thread."""
    return Effect(function, partial(in_thread, function), *args)


def drive(program: Program[T], perform: Callable[[Any], object] = Effect.run) -> T:
    """Run a program, with `perform` to do each thing that it yields."""
    resume: Callable[[Any], object] = program.send
    reply: object = None
    while True:
        try:
            request = resume(reply)
        except StopIteration as finished:
            result: T = finished.value
            return result
        try:
            reply = perform(request)
            resume = program.send
        except BaseException as error:
            resume = program.throw
            reply = error


async def adrive(
    program: Program[T], perform: Callable[[Any], Awaitable[object]] = Effect.arun
) -> T:
    resume: Callable[[Any], object] = program.send
    reply: object = None
    while True:
        try:
            request = resume(reply)
        except StopIteration as finished:
            result: T = finished.value
            return result
        try:
            reply = await perform(request)
            resume = program.send
        except BaseException as error:
            resume = program.throw
            reply = error
