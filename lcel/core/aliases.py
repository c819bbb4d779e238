"""The type variables and aliases that give steps exact types without the plugin."""

from __future__ import annotations

from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from typing import Any, Concatenate, Never, Protocol, TypeAlias, overload

from typing_extensions import TypeVar

from lcel.base.config import RunnableConfig

MYPY = False  # mypy takes this for true, and other checkers for false.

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


# Beside a generator in a union, this lets an override give any iterator, and callers still close
# the stream. pyright then leaves no trace of it in the type of a chunk.
if MYPY:  # noqa: SIM108
    Overridden = Any
else:
    Overridden = TypeVar("Overridden", default=Never)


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

if MYPY:
    Arm: TypeAlias = Step[A, B]
else:
    Arm: TypeAlias = (
        Invocable[A, B]
        | Row
        | Unguessed[A, Awaitable[B]]
        | Unguessed[A, Invocable[A, B]]
        | Unguessed[A, B]
        | WithConfig[A, Any]
        | Unguessed[Iterator[A], Iterator[B]]
        | Unguessed[AsyncIterator[A], AsyncIterator[B]]
    )
"""A `Step` in a place where nothing before it says what `A` is."""

if MYPY:
    AnyFunction: TypeAlias = Callable[..., Any]
else:
    AnyFunction: TypeAlias = Callable[[Any], Any] | Callable[Concatenate[Any, ...], Any]
"""A function of an input, and perhaps of more. Given `...`, pyright finds a lambda unknown."""

AnyStep: TypeAlias = Invocable[Any, Any] | Row | AnyFunction
