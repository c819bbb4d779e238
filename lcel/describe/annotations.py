"""Annotations as values: rows, which are dicts with known keys, and short names for types."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import reduce
from types import NoneType, UnionType
from typing import (
    Annotated,
    Any,
    Final,
    NamedTuple,
    NotRequired,
    Required,
    TypeAlias,
    Union,
    get_args,
    get_origin,
)

from typing_extensions import TypedDict, is_typeddict

from lcel.base.hints import field_hints

Annotation: TypeAlias = Any
DICT: Final = dict[str, Any]


class Entry(NamedTuple):
    """What is known of one key of a row."""

    annotation: Annotation = Any
    required: bool = True


Entries: TypeAlias = dict[str, Entry]


class _Row(NamedTuple):
    """The mark in `Annotated[dict[str, Any], _Row(...)]`, which nests as any annotation does."""

    keys: tuple[tuple[str, Entry], ...]

    def __get_pydantic_core_schema__(self, source: object, handler: Any) -> Any:
        from lcel.describe.pydantic import portable

        make: Any = TypedDict
        fields = {}
        for name, key in self.keys:
            annotation = portable(key.annotation)
            fields[name] = annotation if key.required else _optional(annotation)
        return handler.generate_schema(make("Row", fields))


def _optional(annotation: Annotation) -> Annotation:
    return NotRequired[annotation]


def row(keys: Entries, declared: Annotation = DICT) -> Annotation:
    """`declared`, refined with the keys that it is known to have."""
    return Annotated[declared, _Row(tuple(keys.items()))] if keys else declared


def origin_of(annotation: Annotation) -> Annotation:
    """`list` for `list[int]`, and for `list` too."""
    return get_origin(annotation) or annotation


def _mark(annotation: Annotation) -> _Row | None:
    marks = getattr(annotation, "__metadata__", ())
    return next((mark for mark in marks if isinstance(mark, _Row)), None)


def unrefined(annotation: Annotation) -> Annotation:
    """The inverse of `row`: the annotation as it was declared."""
    return annotation.__origin__ if _mark(annotation) else annotation


def keys_of(annotation: Annotation) -> Entries:
    """The keys of a row or a `TypedDict`. Anything else has none that are known."""
    if mark := _mark(annotation):
        return dict(mark.keys)
    if not is_typeddict(annotation):
        return {}
    keys = {}
    for name, hint in field_hints(annotation).items():
        # `__required_keys__` is blind to a qualifier that is written in a string.
        if origin_of(hint) in (Required, NotRequired):
            keys[name] = Entry(get_args(hint)[0], origin_of(hint) is Required)
        else:
            keys[name] = Entry(hint, name in annotation.__required_keys__)
    return keys


def values_of(annotation: Annotation) -> Annotation | None:
    """The type of the values, if `annotation` may be a dict that does not list its keys."""
    if origin_of(annotation) in (Any, dict, Mapping):
        return (get_args(annotation) or (Any,))[-1]
    return None


def either(annotations: Iterable[Annotation]) -> Annotation:
    """What is given by one of several steps."""
    members = tuple(annotations)
    return Any if not members or Any in members else Union[members]  # noqa: UP007


def both(annotations: Iterable[Annotation]) -> Annotation:
    """What several steps all accept: every key that any needs, else the first known type."""
    return reduce(_meet, annotations, Any)


def _meet(first: Annotation, second: Annotation) -> Annotation:
    old = keys_of(first)
    new = keys_of(second)
    if not (old and new) or first == second:
        # A dict that lists no keys says less than one that does.
        vaguer = first is Any or (new and values_of(first) is not None)
        return second if vaguer else first
    for name in old.keys() & new.keys():
        annotation = _meet(old[name].annotation, new[name].annotation)
        new[name] = Entry(annotation, old[name].required or new[name].required)
    return row(old | new)


def label(annotation: Annotation) -> str:
    """`annotation` as a person would write it, with no module names."""
    if mark := _mark(annotation):
        return "{" + ", ".join(str(name) for name, _ in mark.keys) + "}"
    origin = origin_of(annotation)
    arguments = get_args(annotation)
    if origin is Annotated:
        return label(arguments[0])
    if origin in (Union, UnionType):
        return " | ".join(map(label, arguments))
    if arguments:
        return f"{label(origin)}[{', '.join(map(label, arguments))}]"
    if isinstance(annotation, list):  # The parameters of a `Callable`.
        return f"[{', '.join(map(label, annotation))}]"
    if annotation in (NoneType, ...):
        return "None" if annotation is NoneType else "..."
    return getattr(annotation, "__name__", None) or repr(annotation)
