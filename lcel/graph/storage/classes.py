"""The instances of registered classes as plain data, and back: all that they hold, not only fields.

Each is a list that begins with its fields by name. Format 1 had just those, as a dict.
"""

from __future__ import annotations

from dataclasses import fields as fields_of
from functools import cached_property
from typing import Any, TypeAlias

Attributes: TypeAlias = dict[str, Any]


def attributes_of(value: Any) -> Attributes:
    """What is in its `__dict__` and slots, but for what a `cached_property` can make again."""
    state: Any = object.__getstate__(value)
    own, slots = state if isinstance(state, tuple) else (state, None)
    return {
        name: each
        for name, each in {**(own or {}), **(slots or {})}.items()
        if name != "__orig_class__"  # `typing` sets this on an instance of a generic class.
        if not isinstance(getattr(type(value), name, None), cached_property)
    }


def _with(attributes: Attributes, value: object) -> Any:
    for name, each in attributes.items():
        object.__setattr__(value, name, each)
    return value


def dump_model(model: Any) -> object:
    """Its fields, the names of those that were not set, and its private attributes."""
    declared = type(model).model_fields
    fields = {name: each for name, each in vars(model).items() if name in declared}
    fields |= model.__pydantic_extra__ or {}
    unset = [name for name in fields if name not in model.model_fields_set]
    others = {
        name: each
        for name, each in attributes_of(model).items()
        if name not in declared and not name.startswith("__pydantic_")
    }
    return [fields, unset, model.__pydantic_private__ or {}, others]


def load_model(kind: Any, stored: Attributes | list[Any]) -> object:
    fields, unset, private, others = (stored, [], {}, {}) if isinstance(stored, dict) else stored
    # It was valid, and validators need not be idempotent.
    model = kind.model_construct(**fields, _fields_set=fields.keys() - set(unset))
    # That looks for aliases first, and these are names.
    vars(model).update({name: fields[name] for name in kind.model_fields if name in fields})
    if private:
        _with({"__pydantic_private__": (model.__pydantic_private__ or {}) | private}, model)
    return _with(others, model)


def dump_tuple(value: Any) -> object:
    return [dict(zip(value._fields, value)), getattr(value, "__dict__", {})]


def load_tuple(kind: Any, stored: Attributes | list[Attributes]) -> object:
    fields, attributes = (stored, {}) if isinstance(stored, dict) else stored
    if tuple(fields) != kind._fields:  # The class has changed, so its defaults must help.
        return _with(attributes, kind(**fields))
    return _with(attributes, kind._make(fields.values()))


def dump_dataclass(value: Any) -> object:
    fields = [each.name for each in fields_of(value) if hasattr(value, each.name)]
    return [{name: getattr(value, name) for name in fields} | attributes_of(value)]


def load_dataclass(kind: Any, stored: Attributes | list[Attributes]) -> object:
    attributes = stored if isinstance(stored, dict) else stored[0]
    declared = fields_of(kind)
    if isinstance(stored, list) and all(each.name in attributes for each in declared):
        return _with(attributes, kind.__new__(kind))  # As it was, whatever `__post_init__` does.
    # It is of format 1, or the class has gained a field since, so its defaults must help.
    given = {
        each.name: attributes[each.name]
        for each in declared
        if each.init and each.name in attributes
    }
    return _with(attributes, kind(**given))
