"""Where a call comes in: from a user's config and inputs to a step's operations."""

from __future__ import annotations

from collections.abc import (
    AsyncGenerator,
    Callable,
    Generator,
    Iterable,
    Iterator,
    Mapping,
    Sized,
)
from itertools import chain, islice, repeat
from typing import NamedTuple

from lcel.base.config import Configs, Scope, scopes_for
from lcel.base.places import beside
from lcel.concurrency.locations import next_call, shorten_traceback
from lcel.concurrency.threads import DEFAULT_THREADS
from lcel.runtime.batches import (
    Call,
    arun_as_completed,
    arun_batch,
    async_limit_of,
    limit_of,
    run_as_completed,
    run_batch,
)
from lcel.runtime.operations import Keywords, Operations, Value
from lcel.runtime.redirects import redirected


def listed(inputs: Iterable[Value], method: str) -> list[Value]:
    """The inputs of a batch. A dict can be iterated too, but it is one input, and no list."""
    if type(inputs) is not list and (
        isinstance(inputs, Mapping) or not isinstance(inputs, Iterable)
    ):
        raise TypeError(
            f"{method} takes a list of inputs, but got one {type(inputs).__name__}. "
            "Put it in a list, or use the step on its own with invoke."
        )
    return list(inputs)


class Batches(NamedTuple):
    """The four batch methods of a step."""

    step: Operations
    on_executor: Callable[..., Operations]
    """Makes the operations for a call whose config has an executor."""
    inherited: Scope
    config: Configs
    kwargs: Keywords
    return_exceptions: bool

    def run(self, inputs: Iterable[Value]) -> list[Value]:
        values = listed(inputs, "batch")
        step, scopes = self._prepare(len(values))
        this_call = next_call()
        try:
            return run_batch(step, values, scopes, self.kwargs, self.return_exceptions)
        except Exception as error:
            shorten_traceback(error, this_call)
            raise

    async def arun(self, inputs: Iterable[Value]) -> list[Value]:
        values = listed(inputs, "abatch")
        step, scopes = self._prepare(len(values))
        this_call = next_call()
        try:
            return await arun_batch(step, values, scopes, self.kwargs, self.return_exceptions)
        except Exception as error:
            shorten_traceback(error, this_call)
            raise

    def as_completed(self, inputs: Iterable[Value]) -> Generator[tuple[int, Value]]:
        calls, _, scope = self._calls(inputs)
        return run_as_completed(calls, limit_of(scope), self.return_exceptions)

    def aas_completed(self, inputs: Iterable[Value]) -> AsyncGenerator[tuple[int, Value]]:
        calls, step, scope = self._calls(inputs)
        if isinstance(inputs, Sized):
            limit = min(async_limit_of(scope, step.needs_thread, len(inputs)), len(inputs))
        else:
            limit = limit_of(scope, DEFAULT_THREADS)
        return arun_as_completed(calls, limit, self.return_exceptions)

    def _prepare(self, count: int) -> tuple[Operations, list[Scope]]:
        """The operations that suit all `count` inputs, and the scope of each."""
        scopes = scopes_for(self.config, count, self.inherited)
        distinct = scopes if isinstance(self.config, list | tuple) else scopes[:1]
        are_sent = {"executor" in scope for scope in distinct}
        if not any(are_sent):
            return self.step, scopes
        here = self.step
        there = self.on_executor(fail_fast=not self.return_exceptions)
        if all(are_sent):
            return there, scopes

        # A list of configs has an executor for only some of the inputs.
        def either(scope: Scope, kwargs: Keywords) -> tuple[Operations, Scope, Keywords]:
            return there if "executor" in scope else here, scope, kwargs

        step = redirected(either, [here, there])
        if not self.return_exceptions:  # Only a fan-out stops at an error.
            step = step._replace(
                batch=here.batch and step.batch, abatch=here.abatch and step.abatch
            )
        return step, scopes

    def _calls(self, inputs: Iterable[Value]) -> tuple[Iterator[Call], Operations, Scope]:
        """A call for each input, made when it is asked for, since `inputs` may have no end."""
        if isinstance(self.config, list | tuple):
            if not isinstance(inputs, Sized):  # One more than the configs shows there are too many.
                inputs = islice(inputs, len(self.config) + 1)
            inputs = list(inputs)
            step, scopes = self._prepare(len(inputs))
        else:
            # Two scopes do for any number: the first has the `run_id`, and the last is repeated.
            step, scopes = self._prepare(min(len(inputs), 2) if isinstance(inputs, Sized) else 2)
        last = scopes[-1] if scopes else self.inherited
        pairs = zip(inputs, chain(scopes, repeat(last)))
        calls = (
            Call(step, value, beside(scope, index), self.kwargs)
            for index, (value, scope) in enumerate(pairs)
        )
        return calls, step, scopes[0] if scopes else last
