"""The types of a tool's parameters, some of which may be imported only for type checkers."""

from __future__ import annotations

import inspect
import typing
from collections.abc import Iterator
from functools import partial
from types import SimpleNamespace
from typing import Any, get_type_hints

from typing_extensions import is_typeddict

from lcel.base.signatures import annotations_of, signature
from lcel.llm.hidden import hidden_by, parts_of


class _Unknown(type):
    """Stands for a name that the function's module does not have."""

    def __getitem__(cls, arguments: object) -> _Unknown:
        return cls


def hints_of(function: Any) -> dict[str, Any]:
    """The parameters' types. That of the result is left alone, as nothing needs it."""
    names = getattr(_written(function), "__globals__", {})
    return {
        key: _evaluated(parameter.annotation, names)
        for key, parameter in signature(function).parameters.items()
        if parameter.annotation is not parameter.empty
    }


def unknown_in(hint: object) -> list[str]:
    """The names in `hint` that could not be found."""
    return [part.__name__ for part in parts_of(hint) if isinstance(part, _Unknown)]


def _written(function: Any) -> object:
    """The function in whose module the annotations were written."""
    function = inspect.unwrap(function)
    if isinstance(function, partial):
        return _written(function.func)
    return function if inspect.isroutine(function) else type(function).__call__


def _evaluated(annotation: object, names: dict[str, Any]) -> Any:
    holder = SimpleNamespace(__annotations__={"it": annotation})
    missing: dict[str, Any] = {}
    while True:
        try:
            return get_type_hints(holder, names, missing, include_extras=True)["it"]
        except NameError as error:
            if not error.name or error.name in missing:
                raise
            missing[error.name] = getattr(typing, error.name, None) or _Unknown(error.name, (), {})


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
        names = getattr(inspect.getmodule(kind), "__dict__", {})
        return {key: _evaluated(hint, names) for key, hint in annotations_of(kind).items()}
    return {}
