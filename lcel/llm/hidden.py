"""The arguments of a tool that a model is not told about and cannot set, and who supplies each."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, Final, Literal, NamedTuple, TypeAlias, get_origin

from typing_extensions import is_typeddict

from lcel.base.hints import field_hints, parts_of
from lcel.base.interop import their

Supplier: TypeAlias = Literal[
    "caller", "partial", "config", "call id", "state", "store", "Runtime", "ToolRuntime"
]


class Hidden(NamedTuple):
    """Where an argument's value comes from. `field` is a key of a graph's state."""

    source: Supplier
    field: str | None = None


BY_THE_CALLER: Final = Hidden("caller")

# These go by name: the classes belong to later layers, or to libraries that may not be installed.
_CLASSES: Final[dict[str, Supplier]] = {
    "RunnableConfig": "config",
    "Runtime": "Runtime",
    "ToolRuntime": "ToolRuntime",
}
_LIBRARIES: Final = ("lcel.", "langchain", "langgraph")
_MARKS: Final[dict[str, Supplier]] = {
    "InjectedToolCallId": "call id",
    "InjectedState": "state",
    "InjectedStore": "store",
}


def hidden_by(hint: object) -> Hidden | None:
    """Who supplies an argument of this type, if not the model. The mark may be anywhere in it."""
    for part in parts_of(hint):
        kind = get_origin(part) or part
        if not isinstance(kind, type):  # A mark may be an instance, as in `InjectedState("key")`.
            kind = type(part)
        if issubclass(kind, their("tools.base", "InjectedToolArg")):
            return _marked(part, kind)
        # A user's own class may have such a name too.
        if kind.__name__ in _CLASSES and kind.__module__.startswith(_LIBRARIES):
            return Hidden(_CLASSES[kind.__name__])
    return None


def _marked(mark: object, kind: type) -> Hidden:
    for base in kind.__mro__:
        if base.__name__ in _MARKS:
            return Hidden(_MARKS[base.__name__], getattr(mark, "field", None))
    return BY_THE_CALLER


def hidden_inside(hint: object, seen: set[type]) -> Iterator[str]:
    """The fields that are marked as hidden in the models, dicts and dataclasses in `hint`."""
    for part in parts_of(hint):
        if isinstance(part, type) and part not in seen:  # A class may contain itself.
            seen.add(part)
            for key, inner in _fields(part).items():
                if hidden_by(inner):
                    yield f"{part.__name__}.{key}"
                yield from hidden_inside(inner, seen)


def _fields(kind: Any) -> dict[str, object]:
    if hasattr(kind, "model_fields"):
        return {key: field.rebuild_annotation() for key, field in kind.model_fields.items()}
    if is_typeddict(kind) or hasattr(kind, "__dataclass_fields__"):
        return field_hints(kind)
    return {}


def hidden_fields(model: object, known: Mapping[str, Hidden]) -> dict[str, Hidden]:
    """A pydantic model's fields that are marked or `known`, under every key that sets them."""
    found: dict[str, Hidden] = {}
    for name, field in getattr(model, "model_fields", {}).items():
        hidden = known.get(name) or hidden_by(field.rebuild_annotation())
        if hidden is None and any(map(_is_left_out_of_schemas, field.metadata)):
            hidden = BY_THE_CALLER
        if hidden is not None:
            # The value is put under the first key. The others need only be kept from the model.
            first, *others = [*alias_keys(field.validation_alias), name]
            found |= {**dict.fromkeys(others, BY_THE_CALLER), first: hidden}
    return found


def optional_fields(model: object) -> set[str]:
    """The keys that would set a field of a pydantic model that has a default."""
    found: set[str] = set()
    for name, field in getattr(model, "model_fields", {}).items():
        if not field.is_required():
            found |= {name, *alias_keys(field.validation_alias)}
    return found


def _is_left_out_of_schemas(mark: object) -> bool:
    return type(mark).__name__ == "SkipJsonSchema"


def alias_keys(alias: Any) -> list[str]:
    """The keys that pydantic reads for an alias: text, an `AliasPath` or an `AliasChoices`."""
    if hasattr(alias, "choices"):
        return [key for choice in alias.choices for key in alias_keys(choice)]
    if hasattr(alias, "path"):
        return [alias.path[0]]
    return [alias] if alias else []
