"""Work that is written once for sync and async: a generator of things to wait for.

Unlike a plan, it has errors thrown into it, since a pause must unwind it.
"""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Generator
from functools import partial
from typing import Any, TypeAlias, TypeVar

from lcel.concurrency.offload import in_thread

T = TypeVar("T")


Wait: TypeAlias = tuple[Callable[..., Any], Callable[..., Awaitable[Any]], tuple[Any, ...]]
"""A function, its async twin, and the arguments for whichever of them is called."""

Work: TypeAlias = Generator[Wait, Any, T]


def at_once(function: Callable[..., object], *args: object) -> Wait:
    async def twin(*args: object) -> object:
        return function(*args)

    return function, twin, args


def blocking(function: Callable[..., object], *args: object) -> Wait:
    return function, partial(in_thread, function), args


def do(work: Work[T]) -> T:
    resume: Callable[[Any], Wait] = work.send
    reply = None
    while True:
        try:
            function, _, args = resume(reply)
        except StopIteration as finished:
            result: T = finished.value
            return result
        try:
            resume, reply = work.send, function(*args)
        except BaseException as error:
            resume, reply = work.throw, error


async def ado(work: Work[T]) -> T:
    resume: Callable[[Any], Wait] = work.send
    reply = None
    while True:
        try:
            _, twin, args = resume(reply)
        except StopIteration as finished:
            result: T = finished.value
            return result
        try:
            resume, reply = work.send, await twin(*args)
        except BaseException as error:
            resume, reply = work.throw, error
