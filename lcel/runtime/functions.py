"""What can be learned about a user's function once, so that no call has to ask."""

from __future__ import annotations

import inspect
import reprlib
from collections.abc import Callable
from functools import partial
from typing import Final, TypeAlias

from lcel.base.config import Scope, with_defaults, without_run_identity
from lcel.base.signatures import signature
from lcel.runtime.operations import Invoke, Keywords, Value
from lcel.runtime.tags import RunManager

Function: TypeAlias = Callable[..., Value]

PLAIN: Final = 0
COROUTINE: Final = inspect.CO_COROUTINE
GENERATOR: Final = inspect.CO_GENERATOR
ASYNC_GENERATOR: Final = inspect.CO_ASYNC_GENERATOR
ASYNC: Final = COROUTINE | ASYNC_GENERATOR
YIELDS: Final = GENERATOR | ASYNC_GENERATOR


def function_kind(function: Function) -> int:
    """`PLAIN`, `COROUTINE`, `GENERATOR` or `ASYNC_GENERATOR`, for any kind of callable."""
    while isinstance(function, partial):
        function = function.func
    code = getattr(function, "__code__", None) or getattr(type(function).__call__, "__code__", None)
    return code.co_flags & (ASYNC | YIELDS) if code else PLAIN


def name_of(function: Function) -> str | None:
    name: str | None = getattr(function, "__name__", None)
    return None if name == "<lambda>" else name


def takes(function: Function, count: int, /, **keywords: object) -> bool:
    """Whether `function` can be called with `count` values and `keywords`, as far as it says."""
    try:
        signature(function).bind(*range(count), **keywords)
    except ValueError:  # A builtin that does not say.
        return True
    except TypeError:
        return False
    return True


def decorated(function: Function, attribute: str, async_attribute: str) -> None:
    """Tell pickle where `function` is, if a step that holds it is about to take its name.

    Pickle finds a function by its name. After `@chain`, `f` is the step, and the function `f.func`.
    """
    name = name_of(function)
    # If the name is bound already, this is a plain call such as `chain(f)`, and `f` stays as it is.
    if inspect.isfunction(function) and name and name not in function.__globals__:
        place = async_attribute if function_kind(function) & ASYNC else attribute
        function.__qualname__ += f".{place}"


_SUPPLIERS: Final[dict[str, Callable[[Scope], object]]] = {
    "config": lambda scope: with_defaults(without_run_identity(scope)),
    "run_manager": RunManager,
}


def injected_parameters(function: Function) -> list[str]:
    """Which of `config` and `run_manager` the function takes, after its input."""
    try:
        _, *parameters = signature(function).parameters
    except ValueError:  # It has no parameters, or is a builtin that does not say.
        return []
    return [name for name in parameters if name in _SUPPLIERS]


def calling(function: Function) -> Invoke:
    """Call `function` with an input, the call's keywords, and whatever else it asks for."""
    wanted = injected_parameters(function)
    if not wanted:
        return lambda value, _, kwargs: function(value, **kwargs)

    def call(value: Value, scope: Scope, kwargs: Keywords) -> Value:
        supplied = {name: _SUPPLIERS[name](scope) for name in wanted}
        return function(value, **{**kwargs, **supplied})

    return call


def split_sync_async(
    func: Function | None, afunc: Function | None, owner: str
) -> tuple[Function | None, Function | None]:
    """A sync and an async function, given either in the first place, or one in each."""
    if func is not None and not callable(func):
        raise not_a_step(func, f"{owner} needs a function")
    if afunc is not None and not callable(afunc):
        raise not_a_step(afunc, f"{owner} needs a function")
    if func is None or not function_kind(func) & ASYNC:
        return func, afunc
    if afunc is not None:
        raise TypeError(
            f"{owner} got two async functions, {func!r} and {afunc!r}. "
            "Pass one async function, or a sync function and then its async twin."
        )
    return None, func


def not_a_step(value: object, rule: str) -> TypeError:
    """The error for `value`, with the likely slip and its remedy."""
    if inspect.iscoroutine(value) or inspect.isgenerator(value) or inspect.isasyncgen(value):
        if inspect.iscoroutine(value):
            value.close()  # Or Python would add a warning that it was never awaited.
        remedy = f"Pass the function itself: write {value.__name__}, not {value.__name__}(...)."
    elif isinstance(value, list | tuple | set):
        remedy = "To run steps in turn write a | b; to run them side by side, {'a': a, 'b': b}."
    elif hasattr(value, "invoke"):
        remedy = "If it is a Runnable, use it as it is; if not, pass its invoke method."
    else:
        remedy = f"For a constant, write lambda _: {reprlib.repr(value)}."
    return TypeError(f"{rule}, but got {reprlib.repr(value)} ({type(value).__name__}). {remedy}")
