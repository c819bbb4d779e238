"""Work that is written once for sync and async: a generator of things to wait for.

Unlike a plan, it has errors thrown into it, since a pause must unwind it.
"""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Generator
from functools import partial
from typing import Any, NamedTuple, TypeAlias, TypeVar

from lcel.config import Scope
from lcel.runtime.hops import in_thread
from lcel.runtime.operations import Keywords, Operations, Value

T = TypeVar("T")


class Wait(NamedTuple):
    """Something to do, in both forms. `tasks` counts the nodes that it runs."""

    run: Callable[[], Any]
    arun: Callable[[], Awaitable[Any]]
    tasks: int = 0


Work: TypeAlias = Generator[Wait, Any, T]


def at_once(function: Callable[..., object], *args: object) -> Wait:
    async def arun() -> object:
        return function(*args)

    return Wait(partial(function, *args), arun)


def blocking(function: Callable[..., object], *args: object) -> Wait:
    return Wait(partial(function, *args), partial(in_thread, function, *args))


def invoking(step: Operations, value: Value, scope: Scope, kwargs: Keywords) -> Wait:
    return Wait(
        partial(step.invoke, value, scope, kwargs), partial(step.ainvoke, value, scope, kwargs)
    )


def do(work: Work[T]) -> T:
    resume: Callable[[Any], Wait] = work.send
    reply = None
    while True:
        try:
            wait = resume(reply)
        except StopIteration as finished:
            result: T = finished.value
            return result
        try:
            resume, reply = work.send, wait.run()
        except BaseException as error:
            resume, reply = work.throw, error


async def ado(work: Work[T]) -> T:
    resume: Callable[[Any], Wait] = work.send
    reply = None
    while True:
        try:
            wait = resume(reply)
        except StopIteration as finished:
            result: T = finished.value
            return result
        try:
            resume, reply = work.send, await wait.arun()
        except BaseException as error:
            resume, reply = work.throw, error
