"""`|` and `pipe`, with the overloads that give them exact types without the plugin."""

from __future__ import annotations

from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeAlias, overload

from typing_extensions import TypeVar

from lcel.base.config import RunnableConfig
from lcel.core import fluent

if TYPE_CHECKING:
    from lcel.core.serializable import RunnableSerializable as Pipe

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

AnyStep: TypeAlias = Invocable[Any, Any] | Row | Callable[..., Any]


class Composable(Generic[Input, Output]):
    """The part of `Runnable` that joins steps.

    Order matters in the overloads. A plain `B` matches any result, so it follows the special
    ones, and generators come last, or a lambda would be offered an iterator.
    """

    # fmt: off
    @overload
    def __or__(self, other: Row) -> Pipe[Input, Any]: ...
    @overload
    def __or__(self, other: Invocable[Output, B]) -> Pipe[Input, B]: ...
    @overload
    def __or__(self, other: Callable[[Output], Awaitable[B]]) -> Pipe[Input, B]: ...
    @overload
    def __or__(self, other: Callable[[Output], Invocable[Output, B]]) -> Pipe[Input, B]: ...
    @overload
    def __or__(self, other: Callable[[Output], B]) -> Pipe[Input, B]: ...
    @overload
    def __or__(self, other: WithConfig[Output, Awaitable[B]]) -> Pipe[Input, B]: ...
    @overload
    def __or__(self, other: WithConfig[Output, Invocable[Output, B]]) -> Pipe[Input, B]: ...
    @overload
    def __or__(self, other: WithConfig[Output, B]) -> Pipe[Input, B]: ...
    @overload
    def __or__(self, other: Callable[[Iterator[Output]], Iterator[B]]) -> Pipe[Input, B]: ...
    @overload
    def __or__(
        self, other: Callable[[AsyncIterator[Output]], AsyncIterator[B]]
    ) -> Pipe[Input, B]: ...
    # fmt: on
    def __or__(self, other: Any) -> Pipe[Any, Any]:
        """A sequence that feeds this step's output to `other`."""
        return fluent.sequence.joined(self, other)

    # fmt: off
    @overload
    def __ror__(self, other: Mapping[str, Unguessed[T0, object]]) -> Pipe[T0, Output]: ...
    @overload
    def __ror__(self, other: Row) -> Pipe[Any, Output]: ...
    @overload
    def __ror__(self, other: Invocable[A, Input]) -> Pipe[A, Output]: ...
    @overload
    def __ror__(self, other: Callable[[A], Awaitable[Input]]) -> Pipe[A, Output]: ...
    @overload
    def __ror__(self, other: Callable[[A], Invocable[A, Input]]) -> Pipe[A, Output]: ...
    @overload
    def __ror__(self, other: Callable[[A], Input]) -> Pipe[A, Output]: ...
    @overload
    def __ror__(self, other: WithConfig[A, Awaitable[Input]]) -> Pipe[A, Output]: ...
    @overload
    def __ror__(self, other: WithConfig[A, Invocable[A, Input]]) -> Pipe[A, Output]: ...
    @overload
    def __ror__(self, other: WithConfig[A, Input]) -> Pipe[A, Output]: ...
    @overload
    def __ror__(self, other: Callable[[Iterator[A]], Iterator[Input]]) -> Pipe[A, Output]: ...
    @overload
    def __ror__(
        self, other: Callable[[AsyncIterator[A]], AsyncIterator[Input]]
    ) -> Pipe[A, Output]: ...
    # fmt: on
    def __ror__(self, other: Any) -> Pipe[Any, Any]:
        return fluent.sequence.joined(other, self)

    # fmt: off
    @overload
    def pipe(self, a: Step[Output, T1], /, *, name: str | None = None) -> Pipe[Input, T1]: ...
    @overload
    def pipe(
        self, a: Step[Output, T1], b: Step[T1, T2], /, *, name: str | None = None
    ) -> Pipe[Input, T2]: ...
    @overload
    def pipe(
        self, a: Step[Output, T1], b: Step[T1, T2], c: Step[T2, T3], /, *, name: str | None = None
    ) -> Pipe[Input, T3]: ...
    @overload
    def pipe(
        self, a: Step[Output, T1], b: Step[T1, T2], c: Step[T2, T3], d: Step[T3, T4], /,
        *, name: str | None = None,
    ) -> Pipe[Input, T4]: ...
    @overload
    def pipe(
        self, a: Step[Output, T1], b: Step[T1, T2], c: Step[T2, T3], d: Step[T3, T4],
        e: Step[T4, T5], /, *, name: str | None = None,
    ) -> Pipe[Input, T5]: ...
    @overload
    def pipe(
        self, a: Step[Output, Any], b: AnyStep, c: AnyStep, d: AnyStep, e: AnyStep, f: AnyStep, /,
        *others: AnyStep, name: str | None = None,
    ) -> Pipe[Input, Any]: ...
    # fmt: on
    def pipe(self, *others: Any, name: str | None = None) -> Pipe[Any, Any]:
        """`self | others[0] | others[1] | ...`, under a name."""
        return fluent.sequence.joined(self, *others, name=name)
