"""The meaning of every combinator, in plain sequential Python.

It reads a pipeline's public attributes and calls the functions at its leaves. It has no threads,
no event loop and no handlers, and runs none of the library's own code to get its answers.
A function needs a sync form, and an unknown subclass is a leaf that means whatever it does.
It has no clock either: a timeout is never reached, and a rate limit never waits.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from inspect import isgeneratorfunction
from typing import Any, Final, TypeAlias

from returns.result import Failure, Result, Success

import lcel
from lcel.base.signatures import signature
from lcel.combinators.configurable import RunnableConfigurableAlternatives as Alternatives
from lcel.combinators.configurable import RunnableConfigurableFields as Fields
from lcel.combinators.rate_limit import RunnableWithRateLimit
from lcel.combinators.recovery import REJECTED
from lcel.combinators.results import (
    RunnableAndThen,
    RunnableRecover,
    RunnableResult,
    RunnableUnwrap,
)
from lcel.combinators.timeout import RunnableWithTimeout

Value: TypeAlias = Any
Config: TypeAlias = Mapping[str, Any]
Keywords: TypeAlias = Mapping[str, Value]
NOTHING: Final[Mapping[str, Any]] = {}
OF_ONE_CHUNK: Final = (
    *(lcel.RunnableParallel, lcel.RunnableEach, lcel.RunnableRetry, lcel.RunnableWithFallbacks),
    *(RunnableResult, RunnableUnwrap, RunnableAndThen, RunnableRecover),
)
"""Where `stream` has no other rule for one of these, it gives the whole output at once."""


def invoke(step: Any, x: Value, config: Config = NOTHING, kw: Keywords = NOTHING) -> Value:
    """What `step.invoke(x, config, **kw)` gives or raises."""
    step, config, kw = unwrapped(step, config, kw)
    match step:
        case lcel.RunnableSequence():
            for each in step.steps:
                # Keywords go to the first step alone.
                x = invoke(each, x, config, kw)
                kw = NOTHING
            return x
        case lcel.RunnableParallel():
            return {key: invoke(each, x, config) for key, each in step.steps__.items()}
        case lcel.RunnableEach():
            return [invoke(step.bound, item, config, kw) for item in x]
        case lcel.RunnableAssign():
            return {**x, **invoke(step.mapper, x, config)}
        case lcel.RunnablePick(keys=str(key)):
            return x.get(key)
        case lcel.RunnablePick():
            return lcel.AddableDict({key: x[key] for key in step.keys if key in x}) or None
        case lcel.RunnablePassthrough():
            if step.func:
                call(step.func, x, config, kw)
            return x
        case lcel.RunnableBranch() | lcel.RouterRunnable():
            return invoke(*choice(step, x, config), config, kw)
        case lcel.RunnableRetry() | lcel.RunnableWithFallbacks():
            setbacks: list[Value] = []
            for each, inner, extra in attempts(step, setbacks, config, kw):
                try:
                    y = invoke(each, {**x, **extra} if extra else x, *inner)
                except Exception as error:
                    setbacks.append(error)
                    continue
                if not (rejects := result_test(step)) or not rejects(y):
                    break
                setbacks.append(Success(y))
            else:
                if not isinstance(y, Failure):
                    raise lcel.OutputRejectedError(REJECTED, y)
            return y
        case RunnableWithTimeout():
            return invoke(step.bound, x, config, kw)
        case RunnableAndThen() if isinstance(x, Success):
            return lifted(invoke(step.step, x.unwrap(), config))
        case RunnableRecover() if isinstance(x, Failure) and isinstance(x.failure(), step.errors):
            return lifted(invoke(step.step, x.failure(), config))
        case RunnableAndThen() | RunnableRecover():
            return x
        case RunnableResult():
            try:
                return Success(invoke(step.bound, x, config, kw))
            except step.errors as error:
                return Failure(error)
        case RunnableUnwrap():
            if isinstance(x, Failure):
                raise x.failure()
            return x.unwrap()
        case lcel.RunnableGenerator():
            return total(stream(step, [x], config, kw))
        case lcel.RunnableLambda():
            y = call(step.func, x, config, kw)
            if isinstance(y, lcel.Runnable):
                return invoke(y, x, config)
            return total(y) if isgeneratorfunction(step.func) else y
    return step.invoke(x, merge(config), **kw)


def stream(
    step: Any, xs: Iterable[Value], config: Config = NOTHING, kw: Keywords = NOTHING
) -> Iterator[Value]:
    """The chunks of `step.transform(xs, config, **kw)`. A parallel's may be interleaved."""
    step, config, kw = unwrapped(step, config, kw)
    match step:
        case lcel.RunnableSequence():
            for each in step.steps:
                xs = stream(each, xs, config, kw)
                kw = NOTHING
            yield from xs
        case lcel.RunnableParallel() if step.steps__:
            xs = Recorded(xs)
            for key, each in step.steps__.items():
                yield from (lcel.AddableDict({key: y}) for y in stream(each, xs, config))
        case lcel.RunnableAssign():
            for x in (xs := Recorded(xs)):
                kept = {key: x[key] for key in x if key not in step.mapper.steps__}
                if kept:
                    yield lcel.AddableDict(kept)
            yield from stream(step.mapper, xs, config)
        case lcel.RunnablePick():
            picked = (invoke(step, x) for x in xs)
            yield from (y for y in picked if y is not None)
        case lcel.RunnablePassthrough():
            yield from (xs := Recorded(xs))
            invoke(step, total(xs), config, kw)
        case lcel.RunnableBranch() | lcel.RouterRunnable():
            chosen, x = choice(step, total(xs), config)
            yield from stream(chosen, [x], config, kw)
        case lcel.RunnableRetry() | lcel.RunnableWithFallbacks() if not result_test(step):
            errors: list[Exception] = []
            xs = Recorded([total(xs)] if getattr(step, "exception_key", None) else xs)
            for each, inner, extra in attempts(step, errors, config, kw):
                ys = Recorded(stream(each, [{**total(xs), **extra}] if extra else xs, *inner))
                # An attempt is final once it has given a chunk or ended, or if its input failed.
                if ys.chunks or ys.error is None or ys.error is xs.error:
                    yield from ys
                    return
                errors.append(ys.error)
        case lcel.RunnableGenerator():
            yield from call(step.func, iter(xs), config, kw)
        case lcel.RunnableLambda():
            y = call(step.func, x := total(xs), config, kw)
            if isinstance(y, lcel.Runnable):
                yield from stream(y, [x], config)
            else:
                yield from y if isgeneratorfunction(step.func) else [y]
        case RunnableWithTimeout():
            # It reads all of its input first, so that its clock is about its own step.
            yield from stream(step.bound, [*xs], config, kw)
        case _ if isinstance(step, OF_ONE_CHUNK):
            yield invoke(step, total(xs), config, kw)
        case _:
            yield from step.transform(iter(xs), merge(config), **kw)


def unwrapped(step: Any, config: Config, kw: Keywords) -> tuple[Any, Config, Keywords]:
    """Bindings, rate limits and configurable steps only change which step is called, and how."""
    given = config.get("configurable", {})
    if isinstance(step, RunnableWithRateLimit):
        return unwrapped(step.bound, config, kw)
    if type(step) is lcel.RunnableBinding:
        return unwrapped(step.bound, merge(step.config, config), {**step.kwargs, **kw})
    if isinstance(step, Alternatives):
        steps = {step.default_key: step.default, **step.alternatives}
        return unwrapped(steps[given.get(step.which.id, step.default_key)], config, kw)
    if isinstance(step, Fields):
        fields = {key: given[field.id] for key, field in step.fields.items() if field.id in given}
        step = type(step.default)(**vars(step.default) | fields)
    return step, config, kw


def choice(step: Any, x: Value, config: Config) -> tuple[Any, Value]:
    """The step that a branch or a router chooses, and its input."""
    if isinstance(step, lcel.RouterRunnable):
        return step.runnables[x["key"]], x["input"]
    return next((arm for test, arm in step.branches if invoke(test, x, config)), step.default), x


def attempts(
    step: Any, setbacks: list[Value], config: Config, kw: Keywords
) -> Iterator[tuple[Any, tuple[Config, Keywords], Mapping[str, Value]]]:
    """Each step to try, with keys for its input. Then the error, unless the last gave an output.

    `setbacks` has the errors so far, and each rejected output in a `Success`.
    """

    def shown() -> Mapping[str, Value]:
        key = step.exception_key
        return {key: lifted(setbacks[-1]).unwrap()} if key and setbacks else {}

    if isinstance(step, lcel.RunnableRetry):
        on = step.retry_exception_types
        for _ in range(step.max_attempt_number):
            yield step.bound, (merge(step.config, config), {**step.kwargs, **kw}), shown()
            if isinstance(last := setbacks[-1], Success):
                continue
            if not (isinstance(last, on) if isinstance(on, tuple) else on(last)):
                break
        if isinstance(last, Exception):
            raise last
        return
    for each in (step.runnable, *step.fallbacks):
        yield each, (config, kw), shown()
        if not isinstance(setbacks[-1], (Success, *step.exceptions_to_handle)):
            raise setbacks[-1]
    if isinstance(setbacks[-1], Exception):
        raise next(error for error in setbacks if isinstance(error, Exception))


def result_test(step: Any) -> Any:
    """The function by which a retry or a fallback rejects an output, if it has one."""
    return step.retry_if_result if isinstance(step, lcel.RunnableRetry) else step.fallback_if_result


def lifted(y: Value) -> Result[Value, Value]:
    return y if isinstance(y, Result) else Success(y)


def call(function: Any, x: Value, config: Config, kw: Keywords) -> Value:
    if "config" in signature(function).parameters:
        return function(x, config=merge(config), **kw)
    return function(x, **kw)


def merge(earlier: Config, later: Config = NOTHING) -> dict[str, Any]:
    """The keys of a config that can change a result."""
    return {
        "tags": sorted({*earlier.get("tags", ()), *later.get("tags", ())}),
        "metadata": {**earlier.get("metadata", {}), **later.get("metadata", {})},
        "configurable": {**earlier.get("configurable", {}), **later.get("configurable", {})},
    }


def total(chunks: Iterable[Value]) -> Value:
    """What a stream stands for. Rows add key by key, and a value that is no piece is replaced."""
    whole = None
    for chunk in chunks:
        if isinstance(whole, lcel.AddableDict) and isinstance(chunk, lcel.AddableDict):
            added = {k: total([whole.get(k), v]) for k, v in chunk.items() if v is not None}
            whole = lcel.AddableDict({**chunk, **whole, **added})
            continue
        try:
            whole = chunk if whole is None else whole + chunk
        except TypeError:
            if chunk is None:
                continue
            if type(whole) in (str, bytes, list, tuple, lcel.AddableDict) and whole:
                raise
            whole = chunk
    return whole


class Recorded:
    """A stream that can be read again: its chunks, and then the error that it ended with."""

    def __init__(self, chunks: Iterable[Value]) -> None:
        self.chunks: list[Value] = []
        self.error: Exception | None = None
        try:
            for chunk in chunks:
                self.chunks.append(chunk)
        except Exception as error:
            self.error = error

    def __iter__(self) -> Iterator[Value]:
        yield from self.chunks
        if self.error is not None:
            raise self.error
