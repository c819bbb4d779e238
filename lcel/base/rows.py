"""Telling a row, which is a dict of named values, from what only looks like one."""

from collections.abc import Mapping
from typing import Any, TypeGuard


def is_row(value: object) -> TypeGuard[Mapping[Any, Any]]:
    """A message is a `dict` underneath, for LangChain's sake, and says that it is no row."""
    # `dict` comes first only for speed: it spares most values the check for an abstract class.
    return isinstance(value, dict | Mapping) and getattr(value, "_is_row", True)
