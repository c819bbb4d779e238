"""A function as a step."""

# mypy thinks that `Callable[[A], B]` covers `Callable[Concatenate[A, ...], B]`, yet needs both.
# mypy: disable-error-code="overload-cannot-match"

from __future__ import annotations

from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from functools import partial
from inspect import iscoroutine, isroutine
from operator import attrgetter, itemgetter
from typing import Concatenate, Final, overload

from lcel.base.chunks import agather, gather
from lcel.base.config import DEFAULT_RECURSION_LIMIT, Scope
from lcel.concurrency.cancel import Cancelled, current_token
from lcel.concurrency.locations import locate
from lcel.concurrency.offload import in_thread
from lcel.concurrency.streams import BufferedStream, asum_chunks, closed
from lcel.core._dialects import MYPY
from lcel.core.aliases import T0, T1, Input, Invocable, Output, Unguessed
from lcel.core.compiled import CompiledStep, operations
from lcel.core.runnable import Runnable, is_runnable
from lcel.core.shapes import call, source
from lcel.runtime.functions import (
    ASYNC_GENERATOR,
    GENERATOR,
    Function,
    calling,
    decorated,
    function_kind,
    injected_parameters,
    name_of,
    not_a_step,
    split_sync_async,
)
from lcel.runtime.operations import (
    NO_KEYWORDS,
    AInvoke,
    Invoke,
    Keywords,
    Operations,
    Value,
    from_streams,
    paired,
)
from lcel.runtime.redirects import redirected


class FromFunction(CompiledStep[Input, Output]):
    """A step that is made of a function, its async twin, or both."""

    func: Function | None
    afunc: Function | None

    def __repr__(self) -> str:
        functions = [each for each in (self.func, self.afunc) if each is not None]
        named = {} if self.name == name_of(functions[0]) else {"name": self.name}
        return call(type(self).__name__, *functions, **named)

    def _label(self) -> str:
        function: object = self.func or self.afunc
        function = function.func if isinstance(function, partial) else function
        # The `repr` of any other callable object may be long, or hold a secret.
        shows_itself = isroutine(function) or isinstance(function, type | itemgetter | attrgetter)
        return self.name or (source(function) if shows_itself else type(function).__name__)


class RunnableLambda(FromFunction[Input, Output]):
    """A step that calls a function on its whole input.

    The function may be async or a generator, and may take `config` and `run_manager`. If it
    returns a Runnable, that is run on the same input. `afunc` is a twin for the async methods.

    >>> (RunnableLambda(str.split) | len).invoke("two words")
    2
    """

    # fmt: off
    if not MYPY:
        @overload
        def __init__(
            self, func: Unguessed[Input, Awaitable[Output]],
            afunc: Function | None = None, name: str | None = None,
        ) -> None: ...
        @overload
        def __init__(
            self, func: Unguessed[Input, Invocable[Input, Output]],
            afunc: Function | None = None, name: str | None = None,
        ) -> None: ...
        @overload
        def __init__(
            self, func: Unguessed[Input, Iterator[Output]],
            afunc: Function | None = None, name: str | None = None,
        ) -> None: ...
        @overload
        def __init__(
            self, func: Unguessed[Input, AsyncIterator[Output]],
            afunc: Function | None = None, name: str | None = None,
        ) -> None: ...
        @overload
        def __init__(
            self, func: Unguessed[Input, Output],
            afunc: Function | None = None, name: str | None = None,
        ) -> None: ...
    @overload
    def __init__(
        self, func: Callable[[Input], Awaitable[Output]],
        afunc: Function | None = None, name: str | None = None,
    ) -> None: ...
    @overload
    def __init__(
        self, func: Callable[[Input], Invocable[Input, Output]],
        afunc: Function | None = None, name: str | None = None,
    ) -> None: ...
    @overload
    def __init__(
        self, func: Callable[[Input], Iterator[Output]],
        afunc: Function | None = None, name: str | None = None,
    ) -> None: ...
    @overload
    def __init__(
        self, func: Callable[[Input], AsyncIterator[Output]],
        afunc: Function | None = None, name: str | None = None,
    ) -> None: ...
    @overload
    def __init__(
        self, func: Callable[[Input], Output],
        afunc: Function | None = None, name: str | None = None,
    ) -> None: ...
    @overload
    def __init__(
        self, func: Callable[Concatenate[Input, ...], Awaitable[Output]],
        afunc: Function | None = None, name: str | None = None,
    ) -> None: ...
    @overload
    def __init__(
        self, func: Callable[Concatenate[Input, ...], Invocable[Input, Output]],
        afunc: Function | None = None, name: str | None = None,
    ) -> None: ...
    @overload
    def __init__(
        self, func: Callable[Concatenate[Input, ...], Iterator[Output]],
        afunc: Function | None = None, name: str | None = None,
    ) -> None: ...
    @overload
    def __init__(
        self, func: Callable[Concatenate[Input, ...], AsyncIterator[Output]],
        afunc: Function | None = None, name: str | None = None,
    ) -> None: ...
    @overload
    def __init__(
        self, func: Callable[Concatenate[Input, ...], Output],
        afunc: Function | None = None, name: str | None = None,
    ) -> None: ...
    # fmt: on
    def __init__(
        self, func: Function, afunc: Function | None = None, name: str | None = None
    ) -> None:
        if func is None:
            raise not_a_step(func, "RunnableLambda needs a function")
        sync, twin = split_sync_async(func, afunc, "RunnableLambda")
        self._freeze(func=sync, afunc=twin, name=name or name_of(func))

    def _build(self) -> Operations:
        func = self.func
        afunc = self.afunc
        return paired(func and _sync(func), afunc and _async(afunc), self.get_name())


@overload
def chain(func: Callable[Concatenate[T0, ...], Awaitable[T1]]) -> Runnable[T0, T1]: ...
@overload
def chain(func: Callable[Concatenate[T0, ...], Invocable[T0, T1]]) -> Runnable[T0, T1]: ...
@overload
def chain(func: Callable[Concatenate[T0, ...], Iterator[T1]]) -> Runnable[T0, T1]: ...
@overload
def chain(func: Callable[Concatenate[T0, ...], AsyncIterator[T1]]) -> Runnable[T0, T1]: ...
@overload
def chain(func: Callable[Concatenate[T0, ...], T1]) -> Runnable[T0, T1]: ...
def chain(func: Function) -> Runnable:
    """Decorate a function to make it a `RunnableLambda`."""
    step = RunnableLambda(func)
    decorated(func, "func", "afunc")
    return step


# What a function's result means.

_INERT: Final = frozenset({str, int, float, bool, bytes, list, tuple, dict, set, type(None)})
"""Results of these types are plainly values. Asking the same of others takes ten times longer."""


def _follow(result: Value, value: Value, scope: Scope) -> Value:
    """The output for a function's `result`. If that is a step, it runs on the same `value`."""
    if is_runnable(result):
        return _returned(result).invoke(value, scope, NO_KEYWORDS)
    if iscoroutine(result):
        result.close()  # Or Python would add a warning that it was never awaited.
        raise TypeError(
            f"A function returned the coroutine {result.__name__}(...), which cannot be awaited "
            "under invoke, batch or stream. Await ainvoke, abatch or astream instead."
        )
    return result


async def _afollow(result: Value, value: Value, scope: Scope) -> Value:
    if iscoroutine(result):
        result = await result
    if is_runnable(result):
        return await _returned(result).ainvoke(value, scope, NO_KEYWORDS)
    return result


def _returned(step: Runnable) -> Operations:
    """The operations of a step that a function returned, which counts as one recursion."""

    def redirect(scope: Scope, kwargs: Keywords) -> tuple[Operations, Scope, Keywords]:
        depth = scope.get("recursions", 0) + 1
        if depth > (limit := scope.get("recursion_limit", DEFAULT_RECURSION_LIMIT)):
            raise RecursionError(
                f"Functions kept returning Runnables, past the recursion_limit of {limit}. If "
                "they do come to an end, raise it: invoke(..., {'recursion_limit': 100})."
            )
        return operations(step), {**scope, "recursions": depth}, kwargs

    return redirected(redirect)


# The operations of each kind of function.


def _sync(function: Function) -> Operations:
    call = calling(function)
    if function_kind(function) == GENERATOR:

        def transform(chunks: Iterator[Value], scope: Scope, kwargs: Keywords) -> Iterator[Value]:
            yield from call(gather(chunks), scope, kwargs)

        return from_streams(transform, None)._replace(needs_whole_input=True)
    step = _returning(call, partial(in_thread, call))._replace(needs_thread=True)
    if injected_parameters(function):  # The fused loop passes no config.
        return step
    return step._replace(function=function)


def _async(function: Function) -> Operations:
    """Only the async forms of the result are of use: `paired` replaces the others."""
    call = calling(function)
    if function_kind(function) != ASYNC_GENERATOR:
        return _returning(call, call)

    async def atransform(
        chunks: AsyncIterator[Value], scope: Scope, kwargs: Keywords
    ) -> AsyncIterator[Value]:
        async with closed(call(await agather(chunks), scope, kwargs)) as stream:
            async for chunk in stream:
                yield chunk

    return from_streams(call, atransform)._replace(needs_whole_input=True)


def _returning(call: Invoke, acall: AInvoke) -> Operations:
    """The operations of a function that returns its result, and does not yield."""

    def invoke(value: Value, scope: Scope, kwargs: Keywords) -> Value:
        result = call(value, scope, kwargs)
        return result if type(result) in _INERT else _follow(result, value, scope)

    async def ainvoke(value: Value, scope: Scope, kwargs: Keywords) -> Value:
        result = await acall(value, scope, kwargs)
        return result if type(result) in _INERT else await _afollow(result, value, scope)

    def transform(chunks: Iterator[Value], scope: Scope, kwargs: Keywords) -> Iterator[Value]:
        value = gather(chunks)
        result = call(value, scope, kwargs)
        if is_runnable(result):
            yield from _returned(result).transform(iter((value,)), scope, NO_KEYWORDS)
        else:
            yield _follow(result, value, scope)

    async def atransform(
        chunks: AsyncIterator[Value], scope: Scope, kwargs: Keywords
    ) -> AsyncIterator[Value]:
        (value,) = await asum_chunks(chunks) or [None]
        result = await acall(value, scope, kwargs)
        if iscoroutine(result):
            result = await result
        if type(result) in _INERT or not is_runnable(result):
            yield result
            return
        stream = _returned(result).atransform(BufferedStream((value,)), scope, {})
        async with closed(stream):
            async for chunk in stream:
                yield chunk

    return Operations(invoke, ainvoke, transform, atransform, needs_whole_input=True)


def fused(steps: Sequence[Operations]) -> tuple[Invoke, AInvoke]:
    """Call the plain functions of `steps` one after another, in one loop and on one thread."""
    functions = [(step.function, step.label) for step in steps if step.function]

    def invoke(value: Value, scope: Scope, kwargs: Keywords) -> Value:
        token = current_token()
        for function, label in functions:
            if token.is_cancelled:
                raise Cancelled
            try:
                if kwargs:
                    result = function(value, **kwargs)
                    kwargs = NO_KEYWORDS
                else:
                    result = function(value)
                value = result if type(result) in _INERT else _follow(result, value, scope)
            except Exception as error:
                locate(error, label)
                raise
        return value

    def until_awaited(
        rest: deque[tuple[Function, str]], value: Value, kwargs: Keywords
    ) -> tuple[Value, Value]:
        """Go on until the last function, or one whose result needs the event loop."""
        token = current_token()
        while not token.is_cancelled:
            function, _ = rest[0]  # It stays until it has returned, for its label on an error.
            result = function(value, **kwargs)
            kwargs = NO_KEYWORDS
            awaits = type(result) not in _INERT and (is_runnable(result) or iscoroutine(result))
            if awaits or len(rest) == 1:
                return result, value
            value = result
            rest.popleft()
        raise Cancelled

    async def ainvoke(value: Value, scope: Scope, kwargs: Keywords) -> Value:
        rest = deque(functions)
        try:
            while rest:
                result, value = await in_thread(until_awaited, rest, value, kwargs)
                value = await _afollow(result, value, scope)
                kwargs = NO_KEYWORDS
                rest.popleft()
        except Exception as error:
            _, label = rest[0]
            locate(error, label)
            raise
        return value

    return invoke, ainvoke
