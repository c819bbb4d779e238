"""A generator in RunnableLambda takes a value, and a plain function may return an iterator."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Iterator

from lcel import (
    RunnableLambda,
)


def shout(text: str) -> str:
    return text.upper()


def words(text: str) -> list[str]:
    return text.split()


def stars(n: int) -> str:
    return "*" * n


def tokens(text: str) -> Iterator[str]:
    yield from text.split()


def lazily(text: str) -> Iterator[str]:
    return iter(text.split())


def total(parts: Iterable[str]) -> int:
    return sum(map(len, parts))


async def slowly(text: str) -> AsyncIterator[str]:
    yield text


assert (RunnableLambda(tokens) | shout).invoke("a b") == "AB"
assert (RunnableLambda(shout) | lazily | total).invoke("a b") == 2
assert (RunnableLambda(words) | (lambda parts: (len(part) for part in parts)) | sum | stars).invoke(
    "a b"
) == "**"
assert asyncio.run((RunnableLambda(slowly) | shout).ainvoke("a")) == "A"
