"""What tells a cached node from others of its name, in any process."""

from __future__ import annotations

import inspect
from collections.abc import Iterable, Iterator
from contextlib import suppress
from enum import Enum
from functools import partial
from typing import Any

from lcel.core.runnable import is_runnable
from lcel.core.shapes import shape
from lcel.graph.storage.fingerprints import full_name, outline


def origin_of(step: object) -> str:
    return outline([*_described(step, {})])


def _described(thing: Any, seen: dict[int, object]) -> Iterator[object]:
    """The full names of a step's functions, and the plain settings that each was made with.

    A container that a function holds is left out, since that is where it keeps what changes.
    """
    if isinstance(thing, str | int | float | Enum):
        yield repr(thing)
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
        parts = [thing.__func__, *getattr(thing.__self__, "__dict__", {}).values()]
    elif inspect.isfunction(thing):
        yield [full_name(thing), thing.__code__.co_firstlineno, thing.__code__.co_code]
        parts = [*thing.__code__.co_consts, *(thing.__defaults__ or ()), *_cells(thing)]
    elif callable(thing):
        yield full_name(thing)
        parts = () if isinstance(thing, type) else getattr(thing, "__dict__", {}).values()
    for part in [*parts]:
        yield from _described(part, seen)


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
