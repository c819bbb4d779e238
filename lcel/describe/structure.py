"""A pipeline's structure and settings as plain JSON. Nothing is ever loaded from it."""

from __future__ import annotations

import inspect
import math
from collections.abc import Mapping
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from functools import partial
from operator import attrgetter, itemgetter
from pathlib import PurePath
from typing import Any, Final, get_origin
from uuid import UUID

from lcel.base.secrets import is_secret, with_bare_urls
from lcel.core.runnable import Runnable, is_runnable
from lcel.core.shapes import shape, source

_SAY_WHAT_THEY_ARE: Final = (date, time, timedelta, Decimal, Enum, PurePath, UUID, float)


def to_json(step: Runnable, above: frozenset[int] = frozenset()) -> dict[str, Any]:
    """`step` as plain data. `above` has the ids of the values around it, which it may contain."""
    kind = type(step)
    secrets = getattr(step, "lc_secrets", {})
    settings = {key: value for key, value in shape(step).items() if key not in ("name", *secrets)}
    return {
        "id": [*kind.__module__.split("."), kind.__name__],
        "name": step.get_name(),
        "kwargs": _plain(settings, above | {id(step)}),
    }


def _plain(value: Any, above: frozenset[int]) -> object:
    if id(value) in above:
        return "..."
    if is_runnable(value):
        return to_json(value, above)
    inner = partial(_plain, above=above | {id(value)})
    match value:
        case float() if math.isfinite(value):
            return value
        case _ if isinstance(value, _SAY_WHAT_THEY_ARE):
            return str(value)
        case None | int():
            return value
        case str():
            return with_bare_urls(value)
        case Mapping():
            return {str(k): inner(item) for k, item in value.items() if not is_secret(k, item)}
        case tuple() if hasattr(value, "_asdict"):
            return inner(value._asdict())
        case list() | tuple():
            return list(map(inner, value))
        case set() | frozenset():
            return sorted(map(inner, value), key=repr)
        case partial():  # Its positional arguments have no names to tell secrets by.
            return {"partial": inner(value.func), "kwargs": inner(value.keywords)}
        case type() | itemgetter() | attrgetter():
            return source(value)
    if inspect.isroutine(value) or get_origin(value):
        return source(value)
    return f"<{type(value).__name__}>"  # Its `repr` may hold a secret, or an address.
