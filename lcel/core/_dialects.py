"""What mypy must be told in one way, and other checkers in another.

These names mean something else to each checker, so the module is private.
"""

from collections.abc import AsyncIterator, Awaitable, Iterator
from typing import Any, Never, TypeAlias

from typing_extensions import TypeVar

from lcel.core.aliases import A, B, Invocable, Row, Step, Unguessed, WithConfig

MYPY = False  # mypy takes this for true, and other checkers for false.

# Beside a generator in a union, this lets an override give any iterator, and callers still close
# the stream. pyright then leaves no trace of it in the type of a chunk.
if MYPY:  # noqa: SIM108
    Overridden = Any
else:
    Overridden = TypeVar("Overridden", default=Never)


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
