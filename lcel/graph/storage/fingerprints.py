"""A short text that stands for a value, to know it again by. No pickle is ever loaded."""

from __future__ import annotations

import json
import pickle
import weakref
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from hashlib import blake2b
from io import BytesIO
from types import FunctionType
from typing import Any, Final
from uuid import uuid4

from lcel.graph.storage.encoding import TAG, Codec, Json, StorageError

_SORTED: Final = json.JSONEncoder(sort_keys=True)


def fingerprint(value: object) -> str:
    """Equal only for values that are equal. What has no content to read goes by its identity."""
    return _digest(_content(value, _identity))


def outline(value: object) -> str:
    """Equal for a value and its copy. What has no content to read goes by its name."""
    return _digest(_content(value, full_name))


def likeness(value: object) -> str:
    """`outline`, without the ids of messages, which a node that runs again draws anew."""
    return _digest(_without_ids(_content(value, full_name)))


def full_name(thing: object) -> str:
    """The name of a function or a class, or else that of the class of `thing`."""
    named: Any = thing if hasattr(thing, "__qualname__") else type(thing)
    return f"{named.__module__}.{named.__qualname__}"


def _digest(data: Json) -> str:
    return blake2b(_SORTED.encode(data).encode(), digest_size=16).hexdigest()


def _content(value: object, stand_in: Callable[[object], str]) -> Json:
    pickled = partial(_pickled, stand_in)
    try:
        return Codec(keep=pickled).encode(value, "The value")
    except StorageError:  # It contains itself.
        return {TAG: "object", "v": pickled(value)}


def _without_ids(data: Json) -> Json:
    if type(data) is list:
        return [*map(_without_ids, data)]
    if type(data) is not dict:
        return data
    if not data.get(TAG, "").endswith("Message"):
        return {key: _without_ids(each) for key, each in data.items()}
    # LangChain's messages are stored as models, which is a list that begins with their fields.
    fields = data["v"][0] if type(data["v"]) is list else data["v"]
    if type(fields) is not dict:
        return data
    return [data[TAG], {key: each for key, each in fields.items() if key != "id"}]


def _pickled(stand_in: Callable[[object], str], value: object) -> str:
    class Pickler(pickle.Pickler):
        def persistent_id(self, part: object) -> str | None:
            if type(part) is str:
                return part  # Or else it would matter which equal texts are one object.
            return None if _has_content(part) else stand_in(part)

    file = BytesIO()
    Pickler(file).dump(value)
    return blake2b(file.getvalue()).hexdigest()


def _has_content(part: Any) -> bool:
    """Not so a class, a function, a lock or a connection."""
    if type(part) in (type(None), bool, int, float, bytes, tuple, list, dict, set, frozenset):
        return True
    if isinstance(part, type | FunctionType):
        return False
    try:
        part.__reduce_ex__(pickle.DEFAULT_PROTOCOL)
    except (TypeError, ValueError, RuntimeError, pickle.PicklingError):
        return False
    return True


_identities: Final[dict[int, str]] = {}


def _identity(thing: object) -> str:
    """An `id` may be used again, so a token is kept only for as long as its object lives."""
    if id(thing) in _identities:
        return _identities[id(thing)]
    if _is_importable(thing):
        return full_name(thing)
    token = uuid4().hex
    with suppress(TypeError):  # Its end cannot be watched, so it is never known again.
        weakref.finalize(thing, _identities.pop, id(thing), None)
        _identities[id(thing)] = token
    return token


def _is_importable(thing: object) -> bool:
    return isinstance(thing, type | FunctionType) and "<" not in thing.__qualname__
