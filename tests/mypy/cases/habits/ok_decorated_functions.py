"""Decorators that keep or lose a signature still make steps."""

from collections.abc import Callable
from functools import lru_cache, wraps
from typing import Any, TypeVar

from lcel import RunnableLambda


def stars(n: int) -> str:
    return "*" * n


F = TypeVar("F", bound=Callable[..., Any])


def kept(function: F) -> F:
    return function


def lost(function: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(function)
    def inner(*args: Any, **kwargs: Any) -> Any:
        return function(*args, **kwargs)

    return inner


@kept
def one(text: str) -> str:
    return text


@lost
def two(text: str) -> str:
    return text


@lru_cache
def three(text: str) -> int:
    return len(text)


def four(*texts: str, **options: int) -> str:
    return "".join(texts)


print((RunnableLambda(one) | two | three | stars | RunnableLambda(four).bind(n=1)).invoke("a"))
