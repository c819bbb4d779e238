"""The type variables and aliases that give steps exact types without the plugin."""

from __future__ import annotations

from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from typing import Any, Protocol, TypeAlias, overload

from typing_extensions import TypeVar

from lcel.base.config import RunnableConfig

Input = TypeVar("Input", contravariant=True, default=Any)
Output = TypeVar("Output", covariant=True, default=Any)

# These have no default: with one, mypy would accept any function for a callback protocol.
A = TypeVar("A")
B = TypeVar("B")
A_contra = TypeVar("A_contra", contravariant=True)
B_co = TypeVar("B_co", covariant=True)

# These need one, or mypy solves an async step of a ladder to `Never`.
T0 = TypeVar("T0", default=Any)
T1 = TypeVar("T1", default=Any)
T2 = TypeVar("T2", default=Any)
T3 = TypeVar("T3", default=Any)
T4 = TypeVar("T4", default=Any)
T5 = TypeVar("T5", default=Any)
T6 = TypeVar("T6", default=Any)


class Invocable(Protocol[A_contra, B_co]):
    """A Runnable, be it lcel's or LangChain's."""

    def invoke(self, input: A_contra, /) -> B_co: ...


class WithConfig(Protocol[A_contra, B_co]):
    def __call__(self, value: A_contra, /, *, config: RunnableConfig) -> B_co: ...


class Unguessed(Protocol[A_contra, B_co]):
    """`Callable[[A], B]`, for where `A` is still unsolved. Given that, pyright would not let a
    lambda use its parameter. Given overloads, it makes no guess at the parameter's type."""

    @overload
    def __call__(self, value: A_contra, /) -> B_co: ...
    @overload
    def __call__(self, value: A_contra, /) -> B_co: ...  # type: ignore[overload-cannot-match]


Row: TypeAlias = Mapping[str, Any]
"""A dict of steps. Only the plugin can say more about it."""

Step: TypeAlias = (
    Invocable[A, B]
    | Row
    | Callable[[A], Awaitable[B]]
    | Callable[[A], Invocable[A, B]]
    | Callable[[A], B]
    | Callable[[A, RunnableConfig], Any]
    | Callable[[Iterator[A]], Iterator[B]]
    | Callable[[AsyncIterator[A]], AsyncIterator[B]]
)
"""Anything that can be a step from `A` to `B`."""


class AnyFunction(Protocol):
    """A function of an input, and perhaps of more. Given `...`, pyright finds a lambda unknown."""

    def __call__(self, value: Any, /, *args: Any, **kwargs: Any) -> Any: ...


AnyStep: TypeAlias = Invocable[Any, Any] | Row | AnyFunction
