"""Validators and JSON Schemas for users' types. pydantic is loaded on first use."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING, Annotated, Any, Final, get_args, get_origin, get_type_hints

from typing_extensions import is_typeddict

if TYPE_CHECKING:
    from pydantic import TypeAdapter


def _validator(kind: type) -> TypeAdapter[Any]:
    from lcel.describe.pydantic import adapter

    return adapter(kind)


validator: Final[Callable[[type], TypeAdapter[Any]]] = lru_cache(maxsize=256)(_validator)


def json_schema(kind: type) -> dict[str, Any]:
    schema = unrolled(validator(kind).json_schema())
    if is_typeddict(kind) and "properties" in schema:
        for key, hint in get_type_hints(kind, include_extras=True).items():
            if note := description_in(hint):
                schema["properties"][key]["description"] = note
    return schema


def unrolled(schema: dict[str, Any]) -> dict[str, Any]:
    """The schema of a model that contains itself is only a reference. This is what it refers to."""
    name = str(schema.get("$ref")).removeprefix("#/$defs/")
    if name not in schema.get("$defs", ()):
        return schema
    return {**schema["$defs"][name], "$defs": schema["$defs"]}


def description_in(hint: object) -> str | None:
    """The text in `Annotated[int, "The year"]`."""
    notes = get_args(hint)[1:] if get_origin(hint) is Annotated else ()
    return next((note for note in reversed(notes) if isinstance(note, str)), None)
