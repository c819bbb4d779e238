"""Annotations as types, with their strings evaluated and `Annotated` kept.

A string may name what cannot be found: a local class, or one that only type checkers import. That
must not stop a program whose other annotations are all that matter.
"""

from __future__ import annotations

import inspect
import sys
import typing
from collections.abc import Iterator
from functools import partial
from types import SimpleNamespace
from typing import Annotated, Any, get_args, get_origin

from typing_extensions import Format, get_type_hints, is_typeddict

from lcel.base.signatures import signature


class Unknown(type):
    """Stands for a type whose name cannot be found. Any value passes for one."""

    def __getitem__(cls, arguments: object) -> Unknown:
        return cls

    def __getattr__(cls, name: str) -> Unknown:
        if name.startswith(("_", "model_")):  # typing and pydantic ask these of any class.
            raise AttributeError(name)
        return Unknown(name, (), {})

    def __instancecheck__(cls, value: object) -> bool:
        return True


def hints_of(function: Any) -> dict[str, Any]:
    """The types of a function's parameters, with an `Unknown` for each name that is missing."""
    written = {
        key: parameter.annotation
        for key, parameter in signature(function).parameters.items()
        if parameter.annotation is not parameter.empty
    }
    return _evaluated(SimpleNamespace(__annotations__=written), _names_around(function))


def field_hints(kind: type, *, strict: bool = False) -> dict[str, Any]:
    """The same for the fields of a class. With `strict`, a missing name is a `NameError`."""
    # A `TypedDict` may contain itself, even if it is local and so not among its module's names.
    own_name = {kind.__name__: kind} if is_typeddict(kind) else {}
    return _evaluated(kind, None, own_name, strict=strict)


def resolved(annotation: object, owner: object) -> Any:
    """One annotation of the function or class `owner`, or `Any` if any name in it is missing."""
    if annotation is inspect.Parameter.empty:
        return Any
    holder = SimpleNamespace(__annotations__={"it": annotation})
    try:
        return _evaluated(holder, _names_around(owner), strict=True)["it"]
    except NameError:
        return Any


def _evaluated(
    owner: object,
    names: dict[str, Any] | None,
    more: dict[str, Any] | None = None,
    *,
    strict: bool = False,
) -> dict[str, Any]:
    """The annotations of `owner`, evaluated among `names` and `more`."""
    more = {**(more or {})}
    if sys.version_info >= (3, 14) and isinstance(owner, type):
        # A class evaluates its annotations by itself, where no name can be added.
        lazily = Format.FORWARDREF
        hints = get_type_hints(owner, names, more or None, include_extras=True, format=lazily)
        owner = SimpleNamespace(__annotations__=hints)
    while True:
        try:
            return get_type_hints(owner, names, more or None, include_extras=True)
        except NameError as error:
            if strict or not error.name or error.name in more:
                raise
            # Linters move even `Sequence` under `TYPE_CHECKING`, and `typing` has such names.
            more[error.name] = getattr(typing, error.name, None) or Unknown(error.name, (), {})


def _names_around(owner: Any) -> dict[str, Any]:
    """The globals of the module in which the annotations of `owner` were written."""
    owner = inspect.unwrap(owner)
    if isinstance(owner, partial):
        return _names_around(owner.func)
    if isinstance(owner, type):
        return getattr(sys.modules.get(owner.__module__), "__dict__", {})
    if inspect.isroutine(owner):
        return getattr(owner, "__globals__", {})  # A builtin has none.
    return _names_around(type(owner).__call__)


def parts_of(hint: object, aliases: tuple[object, ...] = ()) -> Iterator[object]:
    """`hint` and all that is written in it. The marks of an `Annotated` come before its type."""
    if hint in aliases:  # An alias may contain itself.
        return
    yield hint
    # By name, since `typing` and `typing_extensions` each have such a class.
    if type(get_origin(hint) or hint).__name__ == "TypeAliasType":
        yield from parts_of(getattr(hint, "__value__", None), (*aliases, hint))
    inner = get_args(hint)
    for part in reversed(inner) if get_origin(hint) is Annotated else inner:
        yield from parts_of(part, aliases)


def unknown_in(hint: object) -> list[str]:
    """The names in `hint` that could not be found."""
    return [part.__name__ for part in parts_of(hint) if isinstance(part, Unknown)]
