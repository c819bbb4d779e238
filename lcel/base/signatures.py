"""Reading annotations, which may name what only a type checker imports.

From Python 3.14 on they are evaluated as they are read. Here such a name stays a `ForwardRef`.
`hints.py` turns annotations into types.
"""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable
from typing import Any, ForwardRef

from typing_extensions import Format, get_annotations


def signature(function: Callable[..., object]) -> inspect.Signature:
    if sys.version_info >= (3, 14):
        return inspect.signature(function, annotation_format=Format.FORWARDREF)
    return inspect.signature(function)


def annotations_of(owner: Any) -> dict[str, Any]:
    """The annotations of a function or a class, without those of its bases."""
    return dict(get_annotations(owner, format=Format.FORWARDREF))


def as_text(annotation: object) -> str:
    return annotation.__forward_arg__ if isinstance(annotation, ForwardRef) else str(annotation)
