"""The two bases for a step of one's own, which say what it does once, for every calling mode."""

from __future__ import annotations

import re
from abc import abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Self

from lcel.base.signatures import annotations_of, as_text
from lcel.core.aliases import Input, Output
from lcel.core.coerce import coerced
from lcel.core.compiled import SerializableStep, label_of, operations
from lcel.core.runnable import Runnable
from lcel.core.serializable import RunnableSerializable
from lcel.core.shapes import children
from lcel.core.wrapper import Wrapper
from lcel.runtime.operations import Operations, inherit_traits


class Combinator(SerializableStep[Input, Output]):
    """A step that is made of others. Declare its fields, and define `build`.

    It is built by keyword, and its fields cannot change. They decide its `repr`, equality and
    pickle, and the steps among them are drawn. One that is declared as a `Runnable` may be given a
    function or a dict.
    """

    if not TYPE_CHECKING:  # Type checkers make each subclass's constructor from its fields.

        def __init__(self, **fields):
            steps = {key: coerced(fields[key]) for key in _step_fields(type(self)) if key in fields}
            RunnableSerializable.__init__(self, **fields | steps)
            self._freeze(children(self))
            self.check()

    def check(self) -> None:
        """Called as the step is made. Raise here if a field makes no sense."""

    @abstractmethod
    def build(self) -> Operations:
        """What the step does. It is called on first use, so its closures can hold state."""

    def _build(self) -> Operations:
        built = self.build()
        if not isinstance(built, Operations):
            raise TypeError(
                f"{type(self).__name__} was built as {built!r}, but it must give Operations. "
                "Return what planned, redirected or guarded gives."
            )
        # If it gave a function's operations as they are, a pipe would fuse that function and skip
        # us.
        return built._replace(function=None)

    def _is_frozen(self, name: str) -> bool:
        return super()._is_frozen(name) or (name in self._fields and name in vars(self))

    def __hash__(self) -> int:
        return RunnableSerializable.__hash__(self)  # A field may hold what cannot be hashed.


class Layer(Combinator[Input, Output], Wrapper[Input, Output]):
    """A step around `bound`, with the same input and output. Define `wrap`.

    It lends `bound`'s attributes, so that `bind_tools` on it gives the layer around the new model.
    """

    bound: Runnable[Input, Output]

    @abstractmethod
    def wrap(self, step: Operations) -> Operations:
        """What the layer does, given what `bound` does."""

    def build(self) -> Operations:
        step = operations(self.bound)
        wrapped = self.wrap(step)
        if not isinstance(wrapped, Operations):
            return wrapped  # `_build` refuses it, and says what to return.
        return inherit_traits([step], wrapped)

    @property
    def _wrapped(self) -> Runnable:
        return self.bound

    def _rewrapped(self, changed: Runnable, change: Callable[[Runnable], Runnable]) -> Self:
        return self._replace(bound=changed)

    def _label(self) -> str:
        return self.name or label_of(self.bound)


def _step_fields(kind: type) -> set[str]:
    """The fields that are declared as a `Runnable`, bare or with type arguments."""
    declared = {
        key: hint for base in kind.__mro__[::-1] for key, hint in annotations_of(base).items()
    }
    return {
        key
        for key, hint in declared.items()
        # As text, since an annotation may be a string, or name what only a type checker imports.
        if re.fullmatch(r"(<class ')?([\w.]+\.)?Runnable('>|\[.*\])?", as_text(hint))
    }
