"""The difference between two JSON values, so that a state that grows is not stored again whole."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import compress, count
from operator import is_not

from lcel.graph.storage.encoding import Json


def patch(old: Json, new: Json) -> Json:
    """What turns `old` into `new`.

    >>> patch({"log": ["a"], "n": 1, "same": 0}, {"log": ["a", "b"], "n": 2, "same": 0})
    {'keys': {'log': {'keep': 1, 'add': ['b']}, 'n': {'set': 2}}}
    """
    kind = type(new) if type(new) is type(old) else None
    # A patch can only add keys at the end, so a dict that has lost or moved one is stored whole.
    if kind is dict and list(new)[: len(old)] == list(old):
        changed = (key for key in new if key not in old or not is_identical(old[key], new[key]))
        return {"keys": {key: patch(old.get(key), new[key]) for key in changed}}
    if kind is list and (kept := _shared(old, new)):
        return {"keep": kept, "add": new[kept:]}
    if kind is str and old and new.startswith(old):
        return {"keep": len(old), "add": new[len(old) :]}
    return {"set": new}


def patched(old: Json, change: Json) -> Json:
    """The other way. It reuses `old`, so that a long chain of patches takes linear time."""
    if "set" in change:
        return change["set"]
    if "keys" in change:
        old.update({key: patched(old.get(key), each) for key, each in change["keys"].items()})
        return old
    if isinstance(old, str):
        return old[: change["keep"]] + change["add"]
    old[change["keep"] :] = change["add"]
    return old


def _shared(old: list[Json], new: list[Json]) -> int:
    """How many items both begin with."""
    differing = (n for n in unshared(old, new) if not is_identical(old[n], new[n]))
    return next(differing, min(len(old), len(new)))


def unshared(old: list[Json], new: list[Json]) -> Iterator[int]:
    """The places at which two lists have different objects. It spends no Python on the others."""
    return compress(count(), map(is_not, old, new))


def is_identical(a: Json, b: Json) -> bool:
    """`==` alone takes `True` and `1.0` for `1`."""
    return a is b or (a == b and repr(a) == repr(b))
