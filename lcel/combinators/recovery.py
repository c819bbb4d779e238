"""Retries and fallbacks. Each is one plan, which serves every mode.

Each input of a batch is settled on its own. A stream recovers until its first chunk and never
after, so no output is repeated. Only an `Exception` is handled: interrupts and cancellation pass.
The errors of all other attempts are on the `__context__` chain of the one that is raised.
If the last attempt's output is rejected, that is an error too, unless it is a `Failure`.
"""

from __future__ import annotations

import math
import random
import reprlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy
from functools import cache, partial
from itertools import count, repeat
from typing import Any, Final, NamedTuple, Self, TypeAlias

from returns.result import Failure, Success
from typing_extensions import TypedDict

from lcel.base.callbacks import CallbackManager, having
from lcel.base.places import rewind, tick
from lcel.combinators.binding import RunnableBinding
from lcel.combinators.retry_after import retry_after
from lcel.concurrency.effects import Sleep
from lcel.concurrency.links import causes, linked
from lcel.concurrency.outcomes import Outcome
from lcel.core.aliases import AnyStep, Input, Output, Step
from lcel.core.coerce import coerced
from lcel.core.compiled import operations
from lcel.core.runnable import Errors, Runnable
from lcel.core.shapes import FrozenDict, call, chosen, source
from lcel.core.wrapper import Wrapper
from lcel.runtime.dispatch import CHAIN
from lcel.runtime.functions import PLAIN, function_kind
from lcel.runtime.operations import Keywords, Operations, Value, inherit_traits
from lcel.runtime.plans import Attempt, Evaluate, Planning, planned
from lcel.runtime.runs import reported
from lcel.runtime.tags import rescoped, tagged

Rejects: TypeAlias = Callable[[Any], object] | None
Setback: TypeAlias = list[BaseException]
"""An attempt's error and its causes, as they were then: another call may raise that error too."""
RetryOn: TypeAlias = Errors | Callable[[Exception], bool]


class ExponentialJitterParams(TypedDict, total=False):
    """The wait after attempt n is `initial * exp_base ** (n - 1)` seconds, plus up to `jitter`,
    but at most `max`. By default that is 1 to 2 seconds, then 2 to 3, then 4 to 5, and so on."""

    initial: float
    max: float
    exp_base: float
    jitter: float


_BACKOFF: Final = {"initial": 1.0, "max": math.inf, "exp_base": 2.0, "jitter": 1.0}

REJECTED: Final = "The last attempt's output was rejected too. It is in this error's `output`."
MAX_RETRY_AFTER: Final = 3600
"""If a server asks for a longer wait than this many seconds, its error is raised at once."""


class OutputRejectedError(ValueError):
    """The last attempt's output was rejected. It is in `output`, and not in the message."""

    def __init__(self, message: str, output: object = None) -> None:
        super().__init__(message)
        self.output = output


def _rejected(outcome: Outcome, setbacks: Sequence[Setback]) -> Outcome:
    """How it ends if the last output was rejected. A `Failure` passes: it is plainly no answer."""
    if isinstance(output := outcome.unwrap(), Failure):
        return outcome
    return linked([[OutputRejectedError(REJECTED, output)], *setbacks])


def waits(initial: float, max: float, exp_base: float, jitter: float) -> Iterator[float]:
    """The seconds to wait after each attempt: see `ExponentialJitterParams`."""
    while True:
        yield min(initial + random.uniform(0, jitter), max)
        initial *= exp_base


class Trial(NamedTuple):
    """How each attempt of a retry or a fallback is made, and judged."""

    rejects: Rejects
    exception_key: str | None

    @property
    def reads_input(self) -> bool:
        return self.rejects is not None or self.exception_key is not None

    def request(
        self, step: Operations, value: Value, kwargs: Keywords, last: Outcome | None
    ) -> Attempt:
        """The next attempt. With an `exception_key`, its input holds what went wrong `last`."""
        if (key := self.exception_key) is not None:
            if not isinstance(value, Mapping):
                raise ValueError(
                    f"With exception_key={key!r} the input must be a dict, to hold the error, "
                    f"but got {reprlib.repr(value)}. Pass a dict, or leave exception_key out."
                )
            if last is not None:
                value = {**value, key: last.failure() if type(last) is Failure else last.unwrap()}
        if self.rejects is not None:  # An output must be whole to be judged, so it cannot stream.
            return Evaluate(step, value, kwargs)
        return Attempt(step, value, kwargs)

    def accepts(self, outcome: Outcome) -> bool:
        return type(outcome) is Success and not (self.rejects and self.rejects(outcome.unwrap()))


def retrying(
    step_for: Callable[[int], Operations],
    attempts: int,
    should_retry: Callable[[Any], object],
    backoff: Mapping[str, float] | None,
    trial: Trial,
    value: Value,
    kwargs: Keywords,
) -> Planning:
    """The plan of a retry. `step_for` gives the step, tagged with the attempt's number."""
    began = tick()
    # Every call comes here, and `yield from` would make a generator only to type the reply.
    outcome: Outcome = yield trial.request(step_for(1), value, kwargs, None)
    if trial.accepts(outcome):
        return outcome
    setbacks: list[Setback] = []
    # Only now, so that a call that succeeds at once pays for none of this.
    pauses = waits(**backoff) if backoff else repeat(0.0)
    for number in count(2):
        error = outcome.failure() if type(outcome) is Failure else None
        if error is not None:
            setbacks.insert(0, [*causes(error)])  # The first is raised, and a retry's is its last.
        if number > attempts or (error is not None and not should_retry(error)):
            break
        asked = 0 if error is None else retry_after(error)
        if asked > MAX_RETRY_AFTER:
            break
        if backoff or asked > 0:
            yield from Sleep(max(next(pauses), asked))
        step = step_for(number)
        # In a graph's node, the attempt after an error meets the same questions, and so keeps
        # their answers. After a rejected output they are asked anew.
        if error is not None:
            step = rescoped(step, partial(rewind, since=began))
        began = tick()
        outcome = yield from trial.request(step, value, kwargs, outcome)
        if trial.accepts(outcome):
            return outcome
    return _rejected(outcome, setbacks) if type(outcome) is Success else linked(setbacks)


class RunnableRetry(RunnableBinding[Input, Output]):
    """Call `bound` until it succeeds. After `max_attempt_number` calls, raise the last error.

    It is what `.with_retry()` gives.
    """

    retry_exception_types: tuple[type[BaseException], ...] | Callable[[Exception], bool]
    wait_exponential_jitter: bool
    exponential_jitter_params: Mapping[str, float] | None
    max_attempt_number: int
    retry_if_result: Rejects
    exception_key: str | None

    def __init__(
        self,
        *,
        bound: Step[Input, Output],
        retry_exception_types: RetryOn = (Exception,),
        wait_exponential_jitter: bool = True,
        exponential_jitter_params: ExponentialJitterParams | None = None,
        max_attempt_number: int = 3,
        retry_if_result: Rejects = None,
        exception_key: str | None = None,
        **binding: Any,
    ) -> None:
        if not isinstance(max_attempt_number, int) or max_attempt_number < 1:
            raise ValueError(
                f"A retry got a limit of {max_attempt_number!r} attempts, but the first call "
                "counts as one. Write stop_after_attempt=1 to call once without retrying."
            )
        if isinstance(retry_exception_types, type) or not callable(retry_exception_types):
            retry_exception_types = exception_types(retry_exception_types, "A retry")
        super().__init__(bound=bound, **binding)
        vars(self).update(
            retry_exception_types=retry_exception_types,
            wait_exponential_jitter=wait_exponential_jitter,
            exponential_jitter_params=_backoff(exponential_jitter_params),
            max_attempt_number=max_attempt_number,
            retry_if_result=_predicate(retry_if_result, "retry_if_result"),
            exception_key=exception_key,
        )

    def _build(self) -> Operations:
        return self._retrying() if self._unbound() is None else super()._build()

    def _unbound(self) -> Runnable | None:
        """A retry with keywords or a config of its own is a binding around a retry with none."""
        if not (self.kwargs or self.config or self.config_factories):
            return None
        bare = copy(self)
        vars(bare).update(kwargs=FrozenDict(), config=FrozenDict(), config_factories=())
        return bare

    def _retrying(self) -> Operations:
        step = operations(self.bound)

        @cache
        def step_for(number: int) -> Operations:
            if number == 1:
                return step
            return tagged(step, f"retry:attempt:{number}", _count_attempt)

        def should_retry(error: Exception) -> bool:
            wanted = self.retry_exception_types
            return isinstance(error, wanted) if isinstance(wanted, tuple) else wanted(error)

        backoff = None
        if self.wait_exponential_jitter:
            backoff = {**_BACKOFF, **(self.exponential_jitter_params or {})}
        trial = Trial(self.retry_if_result, self.exception_key)
        plan = partial(retrying, step_for, self.max_attempt_number, should_retry, backoff, trial)
        retry = inherit_traits([step], planned(plan, [step], reads_input=trial.reads_input))
        return reported(retry, self.get_name(), CHAIN)

    def __repr__(self) -> str:
        policy = {
            "retry_if_exception_type": self.retry_exception_types,
            "wait_exponential_jitter": self.wait_exponential_jitter,
            "exponential_jitter_params": self.exponential_jitter_params,
            "stop_after_attempt": self.max_attempt_number,
            "retry_if_result": self.retry_if_result,
            "exception_key": self.exception_key,
        }
        if self.name or self.kwargs or self.config or self.config_factories:
            return Wrapper.__repr__(self)  # That of a binding would leave the retry out.
        return source(self.bound) + call(".with_retry", **chosen(policy, Runnable.with_retry))


def _count_attempt(manager: CallbackManager) -> None:
    """The tag alone would not do, since a step need not have a run to put it on."""
    for handler in having("count_attempt", manager.handlers):
        handler.count_attempt(manager.current_run)


def _backoff(params: Mapping[str, Any] | None) -> Mapping[str, float] | None:
    for key, value in (params or {}).items():
        # `not value >= 0` refuses a NaN too.
        if key not in _BACKOFF or not isinstance(value, int | float) or not value >= 0:
            raise ValueError(
                f"exponential_jitter_params has {key!r}: {value!r}, but its keys are "
                f"{', '.join(_BACKOFF)}, and each takes a number from 0."
            )
    return params and FrozenDict(params)


def falling_back(
    steps: Sequence[Operations],
    handled: tuple[type[BaseException], ...],
    trial: Trial,
    value: Value,
    kwargs: Keywords,
) -> Planning:
    """The plan of a fallback."""
    setbacks: list[Setback] = []
    last: Outcome | None = None
    for step in steps:
        outcome: Outcome = yield trial.request(step, value, kwargs, last)
        if trial.accepts(outcome):
            return outcome
        if type(outcome) is Failure:
            setback = [*causes(outcome.failure())]
            if not isinstance(outcome.failure(), handled):
                return linked([setback, *setbacks])
            setbacks.append(setback)
        last = outcome
    return _rejected(outcome, setbacks) if type(outcome) is Success else linked(setbacks)


def _predicate(given: Rejects, keyword: str) -> Rejects:
    if given is not None and (not callable(given) or function_kind(given) != PLAIN):
        raise TypeError(
            f"Got {keyword}={given!r}, but it must be a plain function of the output. "
            f"Write {keyword}=lambda output: not output."
        )
    return given


class RunnableWithFallbacks(Wrapper[Input, Output]):
    """Try `runnable`, then each of `fallbacks`. If all fail, raise the first error.

    With `exception_key`, a fallback gets a copy of the input dict with the previous error under
    that key. It is what `.with_fallbacks()` gives.
    """

    runnable: Runnable[Input, Output]
    fallbacks: tuple[Runnable[Input, Output], ...]
    exceptions_to_handle: tuple[type[BaseException], ...]
    exception_key: str | None
    fallback_if_result: Rejects

    def __init__(
        self,
        *,
        runnable: AnyStep,
        fallbacks: Sequence[AnyStep],
        exceptions_to_handle: Errors = (Exception,),
        exception_key: str | None = None,
        fallback_if_result: Rejects = None,
        name: str | None = None,
    ) -> None:
        if not isinstance(fallbacks, Sequence):
            raise TypeError(
                f"Fallbacks come in a list, but got {fallbacks!r}. Write .with_fallbacks([step])."
            )
        steps = tuple(map(coerced, (runnable, *fallbacks)))
        self._freeze(
            steps,
            runnable=steps[0],
            fallbacks=steps[1:],
            exceptions_to_handle=exception_types(exceptions_to_handle, "A fallback"),
            exception_key=exception_key,
            fallback_if_result=_predicate(fallback_if_result, "fallback_if_result"),
            name=name,
        )

    @property
    def runnables(self) -> tuple[Runnable[Input, Output], ...]:
        return (self.runnable, *self.fallbacks)

    @property
    def _wrapped(self) -> Runnable:
        return self.runnable

    def _rewrapped(self, changed: Runnable, change: Callable[[Runnable], Runnable]) -> Self:
        return self._replace(runnable=changed, fallbacks=[*map(change, self.fallbacks)])

    def _build(self) -> Operations:
        steps = [operations(step) for step in self.runnables]
        trial = Trial(self.fallback_if_result, self.exception_key)
        plan = partial(falling_back, steps, self.exceptions_to_handle, trial)
        # Only the first is sure to run, so an async fallback does not rule out a sync call.
        return inherit_traits(steps[:1], planned(plan, steps, reads_input=trial.reads_input))

    def __repr__(self) -> str:
        if self.name:
            return super().__repr__()
        keys = ("exceptions_to_handle", "exception_key", "fallback_if_result")
        options = chosen({key: vars(self)[key] for key in keys}, Runnable.with_fallbacks)
        return source(self.runnable) + call(".with_fallbacks", [*self.fallbacks], **options)


def exception_types(given: object, owner: str) -> tuple[type[BaseException], ...]:
    kinds = tuple(given) if isinstance(given, list | tuple | set) else (given,)
    for kind in kinds:
        if not (isinstance(kind, type) and (issubclass(kind, Exception) or kind is BaseException)):
            raise TypeError(
                f"{owner} handles only subclasses of Exception, but got {kind!r}. "
                "Write a tuple of classes, such as (KeyError, OSError)."
            )
    return kinds
