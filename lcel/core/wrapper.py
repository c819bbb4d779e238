"""What wrappers have in common: each stands in for the step inside it."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from functools import wraps
from inspect import ismethod
from operator import methodcaller
from types import MethodType
from typing import TYPE_CHECKING, Self

from lcel.core.aliases import Input, Output
from lcel.core.compiled import SerializableStep
from lcel.core.runnable import Runnable, is_runnable


class Wrapper(SerializableStep[Input, Output]):
    """A step that lends its wrapped step's attributes as its own.

    A borrowed method that gives a new Runnable, such as a model's `bind_tools`, is applied to
    every step inside, and the wrapper stays around them.
    """

    @property
    @abstractmethod
    def _wrapped(self) -> Runnable:
        """The step whose attributes are lent."""

    @abstractmethod
    def _rewrapped(self, changed: Runnable, change: Callable[[Runnable], Runnable]) -> Self:
        """This wrapper around `changed`, which is `change(self._wrapped)`."""

    if not TYPE_CHECKING:  # Type checkers would let every typo pass.

        def __getattr__(self, name):
            # A step that is being unpickled has no attributes yet. And if the class has the name, a
            # property has raised, which must not pass for the inner step's attribute.
            if name.startswith("_") or not vars(self) or hasattr(type(self), name):
                raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
            attribute = getattr(self._wrapped, name)
            if not ismethod(attribute):
                return attribute

            @wraps(attribute.__func__)
            def method(self, /, *args, **kwargs):
                result = attribute(*args, **kwargs)
                if not is_runnable(result):
                    return result
                return self._rewrapped(result, methodcaller(name, *args, **kwargs))

            # As a method, it is lent on by a wrapper around this one.
            return MethodType(method, self)
