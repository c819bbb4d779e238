"""Turning a function or a dict into a step."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from lcel.core import fluent
from lcel.core.aliases import T0, T1, Step
from lcel.core.runnable import Runnable, is_runnable
from lcel.runtime.functions import YIELDS, function_kind, not_a_step


def coerce_to_runnable(thing: Step[T0, T1]) -> Runnable[T0, T1]:
    """A Runnable as it is, a generator function or other callable wrapped, a dict as a parallel."""
    return coerced(thing)


def coerced(thing: Any) -> Runnable:
    if is_runnable(thing):
        return thing
    # A class is callable, so it would pass for a function and fail only when it is called.
    if isinstance(thing, type) and issubclass(thing, Runnable):
        raise TypeError(
            f"Got the class {thing.__name__} as a step, but a step is an instance of it. "
            f"Write {thing.__name__}()."
        )
    if callable(thing):
        if function_kind(thing) & YIELDS:
            return fluent.generator.RunnableGenerator(thing)
        return fluent.function.RunnableLambda(thing)
    if isinstance(thing, Mapping):
        return fluent.parallel.RunnableParallel(thing)
    raise not_a_step(thing, "A step must be a Runnable, a function or a dict of steps")
