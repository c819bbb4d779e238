"""Validators and JSON Schemas for users' types. pydantic is loaded on first use."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from copy import deepcopy
from functools import lru_cache
from typing import TYPE_CHECKING, Annotated, Any, Final, get_args, get_origin

from typing_extensions import is_typeddict

if TYPE_CHECKING:
    from pydantic import TypeAdapter


def _validator(kind: type) -> TypeAdapter[Any]:
    from lcel.describe.pydantic import adapter

    return adapter(kind)


validator: Final[Callable[[type], TypeAdapter[Any]]] = lru_cache(maxsize=256)(_validator)


def json_schema(kind: type) -> dict[str, Any]:
    from lcel.describe.annotations import keys_of

    schema = unrolled(validator(kind).json_schema())
    if is_typeddict(kind) and "properties" in schema:
        # pydantic ignores bare text in `Annotated`, which is how LangChain describes a key.
        for name, key in keys_of(kind).items():
            if note := description_in(key.annotation):
                schema["properties"][name]["description"] = note
    return schema


def unrolled(schema: dict[str, Any]) -> dict[str, Any]:
    """The schema of a model that contains itself is only a reference. This is what it refers to."""
    name = str(schema.get("$ref")).removeprefix("#/$defs/")
    if name not in schema.get("$defs", ()):
        return schema
    return {**schema["$defs"][name], "$defs": schema["$defs"]}


def strict_form(schema: dict[str, Any]) -> dict[str, Any]:
    """`schema` within the rules that a server needs in order to enforce it."""
    schema = deepcopy(schema)
    for part in [*_parts(schema)]:
        if part.get("default", ...) is None:
            del part["default"]
        if "oneOf" in part and "anyOf" not in part:
            part["anyOf"] = part.pop("oneOf")
            part.pop("discriminator", None)
        if "$ref" in part and len(part) > 1:  # A reference must stand alone.
            part["anyOf"] = [{"$ref": part.pop("$ref")}]
        if "properties" in part:  # Every key must be required, and no other allowed.
            part |= {"required": [*part["properties"]], "additionalProperties": False}
    return schema


def can_be_strict(schema: dict[str, Any]) -> bool:
    """Strict mode has no form for a dict with keys of the model's choosing, or for a bare list."""
    is_open = any(part.get("additionalProperties") for part in _parts(schema))
    return schema.get("type") == "object" and not is_open


def _parts(schema: object) -> Iterator[dict[str, Any]]:
    """`schema` and each schema in it. Names of properties and default values are only data."""
    if isinstance(schema, list):
        for each in schema:
            yield from _parts(each)
    elif isinstance(schema, dict):
        yield schema
        for key in ("properties", "$defs", "definitions"):
            yield from _parts([*schema.get(key, {}).values()])
        for key in ("items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf"):
            yield from _parts(schema.get(key))


def description_in(hint: object) -> str | None:
    """The text in `Annotated[int, "The year"]`."""
    notes = get_args(hint)[1:] if get_origin(hint) is Annotated else ()
    return next((note for note in reversed(notes) if isinstance(note, str)), None)
