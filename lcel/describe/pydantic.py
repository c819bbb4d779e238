"""Handing users' annotations to pydantic, which refuses `typing.TypedDict` on Python 3.11."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from types import UnionType, new_class
from typing import Any, Generic, Union, get_args, get_origin

from typing_extensions import TypedDict, is_typeddict

from lcel.base.extras import extra
from lcel.base.hints import field_hints

with extra("pydantic"):
    from pydantic import BaseModel, ConfigDict, Field, RootModel, TypeAdapter, create_model
    from pydantic.json_schema import GenerateJsonSchema

_ANY_CLASS = ConfigDict(arbitrary_types_allowed=True)


def adapter(annotation: object) -> TypeAdapter[Any]:
    """What validates values of `annotation`, and gives its JSON Schema."""
    return TypeAdapter(portable(annotation))


def record(name: str, fields: Mapping[str, tuple[object, Mapping[str, Any]]]) -> type[BaseModel]:
    """A model with a field for each key, from its annotation and the keywords of its `Field`."""
    definitions: dict[str, Any] = {}
    for number, (key, (annotation, options)) in enumerate(fields.items()):
        if not isinstance(key, str) or key.startswith(("_", "model_")) or hasattr(BaseModel, key):
            # pydantic allows no field of that name, so the key is only its alias.
            options = {**options, "alias": str(key)}
            key = f"field {number}"
        definitions[key] = portable(annotation), Field(**options)
    return create_model(name, __config__=_ANY_CLASS, **definitions)


def wrapper(name: str, annotation: object) -> type[BaseModel]:
    """A model of a whole value."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    body = {"__annotations__": {"root": portable(annotation)}, "model_config": _ANY_CLASS}
    return type(name, (RootModel,), {"__module__": __name__, **body})


class Lenient(GenerateJsonSchema):
    """Describes a class that has no JSON form as any value, where pydantic would raise."""

    ignored_warning_kinds: set[Any] = {"skipped-choice", "non-serializable-default"}  # noqa: RUF012

    def handle_invalid_for_json_schema(self, schema: Any, error_info: str) -> dict[str, Any]:
        return {"title": schema["cls"].__name__} if "cls" in schema else {}


def portable(annotation: object) -> Any:
    """`annotation`, with each `TypedDict` in it swapped for a twin that pydantic accepts."""
    return annotation if sys.version_info >= (3, 12) else _converted(annotation, {})


def _converted(annotation: Any, twins: dict[type, Any]) -> Any:
    if is_typeddict(annotation):
        return twins.get(annotation) or _twin(annotation, twins)
    if (origin := get_origin(annotation)) is None:
        return annotation
    old = (origin, *get_args(annotation))
    generic, *arguments = new = [_converted(part, twins) for part in old]
    if all(a is b for a, b in zip(old, new)):
        return annotation
    if generic is UnionType:  # The origin of `A | B`, which cannot be subscripted.
        generic = Union
    return generic[arguments[0] if len(arguments) == 1 else tuple(arguments)]


def _twin(original: Any, twins: dict[type, Any]) -> Any:
    parameters = getattr(original, "__parameters__", ())
    bases = (TypedDict, Generic[parameters]) if parameters else (TypedDict,)  # type: ignore[index]
    # It is noted before its fields are converted, as they may lead back to it.
    twin = twins[original] = new_class(original.__name__, bases)
    for name in vars(original).keys() - {"__dict__", "__weakref__", "__orig_bases__"}:
        setattr(twin, name, getattr(original, name))
    hints = field_hints(original, strict=True)  # pydantic could check nothing against an `Unknown`.
    twin.__annotations__ = {key: _converted(hint, twins) for key, hint in hints.items()}
    return twin
