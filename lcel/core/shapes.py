"""A step's shape is its class and its public attributes. These are functions over shapes."""

from __future__ import annotations

import inspect
from collections.abc import Hashable, Iterator, Mapping
from functools import partial
from operator import methodcaller
from typing import Any, TypeVar

from lcel.base.frozen import ReadOnlyDict
from lcel.base.rows import is_row
from lcel.base.secrets import is_secret, scrubbed, with_bare_urls
from lcel.base.signatures import signature
from lcel.core.runnable import Runnable, is_runnable

K = TypeVar("K")
V = TypeVar("V")


class FrozenDict(ReadOnlyDict[K, V]):
    """A dict among a step's attributes. Its copies are read-only too, as a copy of a step is."""

    # Without these, `copy` falls back on `__reduce__`, which keeps the class.
    __copy__: Any = None
    __deepcopy__: Any = None


def shape(step: Runnable) -> dict[str, Any]:
    """The settings of `step`, its children among them, by attribute name."""
    custom = getattr(type(step), "_shape", None)
    fields: dict[str, Any] = custom(step) if custom else vars(step)
    return {key: value for key, value in fields.items() if not key.startswith("_")}


def children(step: Runnable) -> list[Runnable]:
    """The steps directly inside `step`."""
    return list(steps_in(shape(step)))


def steps_in(value: object) -> Iterator[Runnable]:
    """The steps in a setting, however deep in dicts and lists."""
    if is_runnable(value):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from steps_in(item)


def digest(value: object) -> Hashable:
    """Something hashable that is equal wherever `value` is."""
    if isinstance(value, dict):
        return frozenset((key, digest(item)) for key, item in value.items())
    if isinstance(value, list | tuple):
        return tuple(map(digest, value))
    return value


def source(value: object, key: object = None) -> str:
    """`value` as it would be written in code. `key` is the name that it goes under."""
    match value:
        case _ if is_secret(key, value) and not callable(value):
            return "'***'"
        case str():
            return repr(with_bare_urls(value) if "://" in value else value)
        case Mapping() if is_row(value):
            return "{" + ", ".join(f"{k!r}: {source(v, k)}" for k, v in value.items()) + "}"
        case list():
            return f"[{', '.join(map(source, value))}]"
        case (only,) if type(value) is tuple:
            return f"({source(only)},)"
        case tuple() if type(value) is tuple:
            return f"({', '.join(map(source, value))})"
        case tuple() if _has_the_repr_of_a_named_tuple(value):
            return call(type(value).__name__, **value._asdict())  # type: ignore[attr-defined]
        case methodcaller():  # A borrowed method, whose keywords may be headers.
            return "..."
        case partial():
            return call("partial", value.func, *value.args, **value.keywords)
        case type():
            return value.__name__
        case _ if inspect.isroutine(value):
            return getattr(value, "__qualname__", repr(value)).rpartition("<locals>.")[2]
    # Our own steps have come through here, setting by setting.
    return repr(value) if type(value).__module__.startswith("lcel.") else scrubbed(repr(value))


def _has_the_repr_of_a_named_tuple(value: object) -> bool:
    return getattr(type(value).__repr__, "__module__", "") == "collections"


def call(function: str, /, *args: object, **kwargs: object) -> str:
    """The code for a call."""
    keywords = (f"{key}={source(value, key)}" for key, value in kwargs.items())
    return f"{function}({', '.join([*map(source, args), *keywords])})"


def chosen(settings: Mapping[str, object], function: Any) -> dict[str, object]:
    """The `settings` that differ from the defaults of `function`."""
    defaults = {key: each.default for key, each in signature(function).parameters.items()}
    return {
        key: value
        for key, value in settings.items()
        if not _is_the_default(defaults.get(key), value)
    }


def _is_the_default(default: object, value: object) -> bool:
    if default is None and isinstance(value, dict | tuple):  # A step stores `None` as an empty one.
        return not value
    return type(value) is type(default) and value == default
