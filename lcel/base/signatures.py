"""Reading annotations, which may name what only a type checker imports.

From Python 3.14 on they are evaluated as they are read. Here such a name stays a `ForwardRef`.
"""

from __future__ import annotations

import inspect
import sys
import typing
from collections.abc import Callable, Mapping
from types import SimpleNamespace
from typing import Any, ForwardRef

from typing_extensions import Format, get_annotations, get_type_hints


def signature(function: Callable[..., object]) -> inspect.Signature:
    if sys.version_info >= (3, 14):
        return inspect.signature(function, annotation_format=Format.FORWARDREF)
    return inspect.signature(function)


def annotations_of(owner: Any) -> dict[str, Any]:
    """Those of a function or a class, without those of its bases."""
    return dict(get_annotations(owner, format=Format.FORWARDREF))


class Unknown(type):
    """Stands for a type whose name cannot be found. Any value passes for one."""

    def __getitem__(cls, arguments: object) -> Unknown:
        return cls

    def __getattr__(cls, name: str) -> Unknown:
        if name.startswith(("_", "model_")):  # Others ask these of any class.
            raise AttributeError(name)
        return Unknown(name, (), {})

    def __instancecheck__(cls, value: object) -> bool:
        return True


def type_hints(
    owner: object, names: dict[str, Any] | None = None, more: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    """`get_type_hints`, with `Annotated` kept, and with an `Unknown` for each missing name."""
    local = {**(more or {})}
    if sys.version_info >= (3, 14) and isinstance(owner, type):
        # A class evaluates its annotations by itself, where no name can be added.
        hints = get_type_hints(owner, names, more, include_extras=True, format=Format.FORWARDREF)
        owner = SimpleNamespace(__annotations__=hints)
    while True:
        try:
            return get_type_hints(owner, names, local or None, include_extras=True)
        except NameError as error:
            if not error.name or error.name in local:
                raise
            local[error.name] = getattr(typing, error.name, None) or Unknown(error.name, (), {})


def as_text(annotation: object) -> str:
    return annotation.__forward_arg__ if isinstance(annotation, ForwardRef) else str(annotation)
