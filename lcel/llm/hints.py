"""The types of a tool's parameters, some of which may be imported only for type checkers."""

from __future__ import annotations

import inspect
from collections.abc import Iterator
from functools import partial
from types import SimpleNamespace
from typing import Any

from typing_extensions import is_typeddict

from lcel.base.signatures import Unknown, signature, type_hints
from lcel.llm.hidden import hidden_by, parts_of


def hints_of(function: Any) -> dict[str, Any]:
    """The parameters' types. That of the result is left alone, as nothing needs it."""
    names = getattr(_written(function), "__globals__", {})
    written = {
        key: parameter.annotation
        for key, parameter in signature(function).parameters.items()
        if parameter.annotation is not parameter.empty
    }
    return type_hints(SimpleNamespace(__annotations__=written), names)


def unknown_in(hint: object) -> list[str]:
    """The names in `hint` that could not be found."""
    return [part.__name__ for part in parts_of(hint) if isinstance(part, Unknown)]


def _written(function: Any) -> object:
    """The function in whose module the annotations were written."""
    function = inspect.unwrap(function)
    if isinstance(function, partial):
        return _written(function.func)
    return function if inspect.isroutine(function) else type(function).__call__


def hidden_inside(hint: object, seen: set[type]) -> Iterator[str]:
    """The fields that are marked as hidden in the models, dicts and dataclasses in `hint`."""
    for part in parts_of(hint):
        if isinstance(part, type) and part not in seen:
            seen.add(part)
            for key, inner in _fields(part).items():
                if hidden_by(inner):
                    yield f"{part.__name__}.{key}"
                yield from hidden_inside(inner, seen)


def _fields(kind: Any) -> dict[str, object]:
    if hasattr(kind, "model_fields"):
        return {key: field.rebuild_annotation() for key, field in kind.model_fields.items()}
    if is_typeddict(kind) or hasattr(kind, "__dataclass_fields__"):
        return type_hints(kind)
    return {}
