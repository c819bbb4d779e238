"""Making an error anew without its constructor, to copy it or to send it to another process.

`copy` and `pickle` call an error's class with its `args`. Many constructors take something else,
and then fail or reword the message. So only that of the builtin class underneath is called.
"""

from __future__ import annotations

from copy import copy
from typing import Any, NamedTuple


class ErrorParts(NamedTuple):
    kind: type[BaseException]
    arguments: tuple[object, ...]
    """For the builtin's constructor. Those of an `OSError` have its file, which `args` lacks."""
    attributes: dict[str, object]
    slots: dict[str, object]
    """What is not in the error's `__dict__`."""


def taken_apart(error: BaseException) -> ErrorParts:
    kind = type(error)
    if isinstance(error, BaseExceptionGroup):  # A subclass may have any `args`.
        arguments = error.message, error.exceptions
    else:
        arguments = _builtin_under(kind).__reduce__(error)[1]
    state = object.__getstate__(error)  # It is a pair if the error has slots that are set.
    slots = state[1] if isinstance(state, tuple) else {}
    return ErrorParts(kind, arguments, {**vars(error)}, {**slots, "args": error.args})


def rebuilt(parts: ErrorParts, original: BaseException | None = None) -> BaseException:
    """The error that `parts` describe. Give the `original` too, if it is at hand."""
    builtin = _builtin_under(parts.kind)
    try:
        error: BaseException = builtin.__new__(parts.kind, *parts.arguments)
        builtin.__init__(error, *parts.arguments)
    except TypeError:  # A class of an extension module, or a builtin one with other `args`.
        error = parts.kind.__new__(parts.kind) if original is None else copy(original)
    vars(error).update(parts.attributes)
    for name, value in parts.slots.items():
        object.__setattr__(error, name, value)  # It may be a frozen dataclass.
    return error


def _builtin_under(kind: type) -> Any:
    return next(base for base in kind.__mro__ if base.__module__ == "builtins")
