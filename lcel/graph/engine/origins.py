"""What tells a cached node from others of its name, in any process."""

from __future__ import annotations

import inspect
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import date
from decimal import Decimal
from enum import Enum
from functools import partial
from pathlib import PurePath
from types import CodeType, ModuleType
from typing import Any, Final
from uuid import UUID

from lcel.core.runnable import is_runnable
from lcel.core.shapes import shape
from lcel.graph.storage.fingerprints import full_name, outline

_PLAIN: Final = str | bytes | int | float | Enum | UUID | PurePath | Decimal | date | None
_DEPTH: Final = 4
"""How many containers and objects deep a setting is looked for. A client can lead anywhere."""


def origin_of(step: object) -> str:
    """A hash of a step's code and settings."""
    return outline([*_described(step, {}, _DEPTH)])


def _described(thing: Any, seen: dict[int, object], depth: int) -> Iterator[object]:
    """The full names of a step's functions, and the settings that each holds at this moment."""
    if isinstance(thing, _PLAIN):
        yield repr(thing)
        return
    if id(thing) in seen:
        return
    seen[id(thing)] = thing  # It must stay alive, or its id could be used again.
    parts: Iterable[object] = ()
    if is_runnable(thing):
        yield full_name(thing)
        parts = _leaves(shape(thing))
    elif isinstance(thing, partial):
        parts = [thing.func, *_leaves([thing.args, thing.keywords])]
    elif inspect.ismethod(thing):
        parts = [thing.__func__, thing.__self__]
    elif inspect.isfunction(thing):
        # All lambdas have one name, so their lines and their code must tell them apart.
        yield [full_name(thing), thing.__code__.co_firstlineno, thing.__code__.co_code]
        defaults = [*(thing.__defaults__ or ()), *(thing.__kwdefaults__ or {}).values()]
        parts = [*thing.__code__.co_consts, *defaults, *_cells(thing)]
    else:  # Only data uses up the depth, so that no function of a long pipe is left out.
        yield full_name(thing)
        if depth:
            parts = _held_by(thing)
        depth -= 1
    for part in [*parts]:
        yield from _described(part, seen, depth)


def _held_by(thing: object) -> Iterable[object]:
    if isinstance(thing, type | ModuleType | CodeType):
        return ()
    if isinstance(thing, Mapping):
        return [part for item in [*thing.items()] for part in item]
    if isinstance(thing, set | frozenset):
        return sorted(thing, key=repr)
    if isinstance(thing, list | tuple):
        return thing
    members = inspect.getmembers_static(type(thing), inspect.ismemberdescriptor)
    slots = [getattr(thing, name, None) for name, _ in members if not name.startswith("__")]
    return [*getattr(thing, "__dict__", {}).values(), *slots]


def _leaves(value: object) -> Iterator[object]:
    if isinstance(value, dict | list | tuple):
        for item in value.items() if isinstance(value, dict) else value:
            yield from _leaves(item)
    else:
        yield value


def _cells(function: Any) -> Iterator[object]:
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # The variable has no value yet.
            yield cell.cell_contents
