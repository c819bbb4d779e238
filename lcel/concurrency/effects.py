"""Work that is written once for sync and async: a generator of things to wait for.

Unlike a plan, it has errors thrown into it, since a pause must unwind it.
"""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Generator
from functools import partial
from typing import Any, TypeAlias, TypeVar

from lcel.concurrency.offload import in_thread

T = TypeVar("T")


Effect: TypeAlias = tuple[Callable[..., Any], Callable[..., Awaitable[Any]], tuple[Any, ...]]
"""A function, its async twin, and the arguments for whichever of them is called."""

Program: TypeAlias = Generator[Effect, Any, T]


def at_once(function: Callable[..., object], *args: object) -> Effect:
    async def twin(*args: object) -> object:
        return function(*args)

    return function, twin, args


def blocking(function: Callable[..., object], *args: object) -> Effect:
    return function, partial(in_thread, function), args


def drive(work: Program[T]) -> T:
    resume: Callable[[Any], Effect] = work.send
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


async def adrive(work: Program[T]) -> T:
    resume: Callable[[Any], Effect] = work.send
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
