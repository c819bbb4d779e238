"""Calls made inside a subclass's own method inherit its config, as they do inside a function.

Without this they would inherit that of a step further out, which may be another user's.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from contextvars import Context, copy_context
from functools import partial, wraps
from typing import Any

from lcel.base.config import current_scope, resolve_config
from lcel.concurrency.contexts import (
    APullsInContext,
    astream_in_context,
    await_in_context,
    context_for,
    pull_in_context,
    stream_in_context,
)
from lcel.runtime.adapter import MODES

Method = Callable[..., Any]


def hand_config_on(subclass: type, base: type) -> None:
    """Wrap each calling method that `subclass` defines, or takes from a mixin."""
    for mode in MODES:
        owner = next(kind for kind in subclass.__mro__ if mode in vars(kind))
        # One that comes from another Runnable class was wrapped when that class was made.
        is_new = owner is subclass or base not in owner.__mro__
        method = vars(owner)[mode]
        if is_new and inspect.isfunction(method) and not owner.__module__.startswith("lcel."):
            setattr(subclass, mode, wraps(method)(_handing_on(method, mode)))


def _handing_on(method: Method, mode: str) -> Method:
    def call(self: object, /, *args: Any, **kwargs: Any) -> Any:
        config = args[1] if len(args) > 1 else kwargs.get("config")
        if not isinstance(config, Mapping):  # There is none, or a batch has one for each input.
            return method(self, *args, **kwargs)
        if args:
            args = _pulled_outside(args[0], mode), *args[1:]
        context = context_for(resolve_config(config, current_scope()))
        return _run(context, method, partial(method, self, *args, **kwargs))

    async def acall(self: object, /, *args: Any, **kwargs: Any) -> Any:
        return await call(self, *args, **kwargs)

    return acall if inspect.iscoroutinefunction(method) else call


def _pulled_outside(input: Any, mode: str) -> object:
    """An input of chunks, pulled in the caller's context: its maker is no part of this call."""
    if mode == "transform":
        return pull_in_context(copy_context(), iter(input))
    if mode == "atransform":
        return APullsInContext(copy_context(), aiter(input))
    return input


def _run(context: Context, method: Method, start: Callable[[], Any]) -> object:
    """Run all of the method in `context`, also what comes after a `yield` or an `await`."""
    if inspect.isgeneratorfunction(method):
        return stream_in_context(context, start)
    if inspect.isasyncgenfunction(method):
        return astream_in_context(context, start)
    if inspect.iscoroutinefunction(method):
        return await_in_context(context, start())
    return context.run(start)
