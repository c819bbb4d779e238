"""A step's shape is its class and its public attributes. These are functions over shapes."""

from __future__ import annotations

import inspect
import re
from collections.abc import Hashable, Iterator, Mapping
from functools import partial
from typing import Any, Final, NoReturn, Self, TypeVar

from lcel.core.runnable import Runnable, is_runnable

K = TypeVar("K")
V = TypeVar("V")


class FrozenDict(dict[K, V]):
    """A dict that cannot be changed, for the attributes of an immutable step."""

    def _refuse(self, *args: object, **kwargs: object) -> NoReturn:
        raise TypeError("A Runnable's settings cannot be changed. Build a new one instead.")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[type[Self], tuple[dict[K, V]]]:
        return type(self), (dict(self),)


def shape(step: Runnable) -> dict[str, Any]:
    """The settings of `step`, its children among them, by attribute name."""
    custom = getattr(type(step), "_shape", None)
    fields: dict[str, Any] = custom(step) if custom else vars(step)
    return {key: value for key, value in fields.items() if not key.startswith("_")}


def children(step: Runnable) -> list[Runnable]:
    """The steps directly inside `step`."""
    return list(steps_in(shape(step)))


def steps_in(value: object) -> Iterator[Runnable]:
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


_SECRET: Final = r"(?i)api.?key|access.?key|private.?key|secret|password|authorization|token$"


def is_secret(key: object) -> bool:
    """Whether a setting's name suggests that its value must not be shown."""
    return isinstance(key, str) and re.search(_SECRET, key) is not None


def without_passwords(text: str) -> str:
    """`text` without the `user:password@` of any URL in it."""
    return re.sub(r"(?<=://)[^/@\s]+@", "", text)


def source(value: object, key: object = None) -> str:
    """`value` as it would be written in code. `key` is the name that it goes under."""
    match value:
        case str() | bytes() if is_secret(key):
            return "'***'"
        case str() if str(key).lower().endswith("url"):
            return repr(without_passwords(value))
        case dict():
            return "{" + ", ".join(f"{k!r}: {source(v, k)}" for k, v in value.items()) + "}"
        case list():
            return f"[{', '.join(map(source, value))}]"
        case tuple() if type(value) is tuple:
            return f"({', '.join(map(source, value))}{',' * (len(value) == 1)})"
        case partial():
            return call("partial", value.func, *value.args, **value.keywords)
        case type():
            return value.__name__
        case _ if inspect.isroutine(value):
            return getattr(value, "__qualname__", repr(value)).rpartition("<locals>.")[2]
    return repr(value)


def call(function: str, /, *args: object, **kwargs: object) -> str:
    """The code for a call."""
    keywords = (f"{key}={source(value, key)}" for key, value in kwargs.items())
    return f"{function}({', '.join([*map(source, args), *keywords])})"


def chosen(settings: Mapping[str, object], function: Any) -> dict[str, object]:
    """Those of `settings` that differ from the defaults of `function`."""
    defaults = {key: each.default for key, each in inspect.signature(function).parameters.items()}
    return {key: value for key, value in settings.items() if not _is(defaults.get(key), value)}


def _is(default: object, value: object) -> bool:
    if default is None and isinstance(value, dict | tuple):
        return not value
    return type(value) is type(default) and value == default
