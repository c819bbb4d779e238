"""Validators and JSON Schemas for users' types. pydantic is loaded on first use."""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pydantic import TypeAdapter


@lru_cache(maxsize=256)
def validator(kind: type) -> TypeAdapter[Any]:
    from lcel.describe.pydantic import adapter

    return adapter(kind)


def json_schema(kind: type) -> dict[str, Any]:
    return validator(kind).json_schema()
