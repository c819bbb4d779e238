"""Running a step on `config["executor"]`, which may be a process pool or a cluster.

The step travels with a plain config and a group of inputs. Handlers stay here, and hear of
each input as one run. The executor does all the scheduling.
"""

from __future__ import annotations

import pickle
import sys
from collections.abc import Awaitable, Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager, suppress
from contextvars import Context, copy_context
from functools import partial
from itertools import chain, groupby, pairwise, starmap
from math import ceil
from typing import Any, Final
from uuid import uuid4

from returns.result import Failure, Success

from lcel.base.config import PLACE, ROOT, RunnableConfig, Scope, exported, set_current_scope
from lcel.concurrency.outcomes import Outcome, aattempt, attempt, unwrap
from lcel.concurrency.tasks import afan_out
from lcel.concurrency.threads import DEFAULT_THREADS, fan_out
from lcel.core.compiled import CompiledStep, operations
from lcel.core.runnable import Runnable
from lcel.core.shapes import children
from lcel.runtime.adapter import spread
from lcel.runtime.batches import limit_of
from lcel.runtime.dispatch import CHAIN
from lcel.runtime.operations import Keywords, Operations, Value, from_values
from lcel.runtime.pickling import PicklableOutcomes
from lcel.runtime.runs import reported

MAX_GROUP: Final = 1024
"""The most inputs that travel together."""


def on_executor(
    step: Runnable, *, local: Operations | None = None, fail_fast: bool = True
) -> Operations:
    """Operations, good for one call, that run `step` on the scope's executor.

    `local` is how it would run here. With `fail_fast`, an error withdraws the queued inputs.
    """
    if isinstance(step, CompiledStep):
        staying = step._around_remote(partial(on_executor, fail_fast=fail_fast))
        if staying is not None:
            return staying
    return _Trip(step, local or operations(step), fail_fast).operations()


class _Job:
    """What a worker gets: one step and a group of inputs, to run one after another."""

    def __init__(
        self,
        step: Runnable,
        method: str,
        values: Sequence[Value],
        scopes: Sequence[Scope],
        kwargs: Keywords,
    ) -> None:
        distinct = {id(scope): scope for scope in scopes}  # A shared config is pickled once.
        configs = {key: _plain(scope) for key, scope in distinct.items()}
        self.step = step
        self.method = method
        self.kwargs = kwargs
        self.inputs = PicklableOutcomes([Success(value) for value in values])
        self.configs = [configs[id(scope)] for scope in scopes]
        self.id = uuid4()  # Dask runs jobs that look alike only once.
        # These two serve a job that runs on a thread. They do not travel to another process.
        self._context: Context | None = copy_context()
        self._scopes = scopes

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "_context": None, "_scopes": [ROOT] * len(self._scopes)}

    def __call__(self) -> PicklableOutcomes:
        # In another process it is an empty one: a forked worker still has that of an earlier call.
        return (Context() if self._context is None else self._context).run(self._run)

    def _run(self) -> PicklableOutcomes:
        outcomes = [*self.inputs.outcomes]
        method = getattr(self.step, self.method)
        # An input that could not be pickled has come as a failure, and stays one.
        arrived = [index for index, each in enumerate(outcomes) if isinstance(each, Success)]
        calls: list[tuple[Scope, object, object]] = [
            (self._scopes[index], outcomes[index].unwrap(), self.configs[index])
            for index in arrived
        ]
        bulk = self.method.endswith("batch")
        if bulk:
            values = [value for _, value, _ in calls]
            configs = [config for _, _, config in calls]
            calls = [(self._scopes[0], values, configs)]

        def call(scope: Scope, value: object, config: object) -> Any:
            # Of the caller's scope only the place in a graph's node is inherited.
            set_current_scope({PLACE: scope[PLACE]} if PLACE in scope else ROOT)
            options = {"return_exceptions": True} if bulk else {}
            return method(value, config, **self.kwargs, **options)

        if self.method.startswith("a"):
            import asyncio

            results = asyncio.run(_in_turn(call, calls))
        else:
            results = [attempt(call, *arguments) for arguments in calls]
        if bulk:
            results = spread(results[0], len(arrived), self.step)
        for index, result in zip(arrived, results):
            outcomes[index] = result
        return PicklableOutcomes(outcomes)


async def _in_turn(call: Callable[..., Any], calls: Sequence[Sequence[object]]) -> list[Outcome]:
    return [await aattempt(call, *arguments) for arguments in calls]


def _plain(scope: Scope) -> RunnableConfig:
    """The part of a scope that can travel."""
    return exported({k: v for k, v in scope.items() if k not in ("callbacks", "executor")})


class _Trip:
    """The jobs that one call sends out."""

    def __init__(self, step: Runnable, local: Operations, fail_fast: bool) -> None:
        self._step = step
        self._local = local
        self._fail_fast = fail_fast
        self._queued: set[Future[PicklableOutcomes]] = set()
        self._stopped: Outcome | None = None
        group = local._replace(batch=self._send, abatch=self._asend)
        self._group = reported(group, step.get_name(), CHAIN)

    def operations(self) -> Operations:
        def invoke(value: Value, scope: Scope, kwargs: Keywords) -> Value:
            return unwrap(self._batch([value], [scope], kwargs)[0])

        async def ainvoke(value: Value, scope: Scope, kwargs: Keywords) -> Value:
            return unwrap((await self._abatch([value], [scope], kwargs))[0])

        step = from_values(invoke, ainvoke)
        return step._replace(batch=self._batch, abatch=self._abatch)

    def _batch(
        self, values: Sequence[Value], scopes: Sequence[Scope], kwargs: Keywords
    ) -> list[Outcome]:
        groups, limit = _groups(scopes)

        def work(n: int) -> list[Outcome]:
            assert self._group.batch
            return self._group.batch(values[groups[n]], scopes[groups[n]], kwargs)

        return [*chain.from_iterable(fan_out(work, len(groups), limit))]

    async def _abatch(
        self, values: Sequence[Value], scopes: Sequence[Scope], kwargs: Keywords
    ) -> list[Outcome]:
        groups, limit = _groups(scopes)

        def work(n: int) -> Awaitable[list[Outcome]]:
            assert self._group.abatch
            return self._group.abatch(values[groups[n]], scopes[groups[n]], kwargs)

        return [*chain.from_iterable(await afan_out(work, len(groups), limit))]

    def _send(
        self, values: Sequence[Value], scopes: Sequence[Scope], kwargs: Keywords
    ) -> list[Outcome]:
        job = _Job(self._step, "batch" if self._local.batch else "invoke", values, scopes, kwargs)
        with self._submitted(job, scopes[0]) as future:
            with suppress(CancelledError):
                future.exception()  # This only waits: `_received` reads the result.
            return self._received(future, job)

    async def _asend(
        self, values: Sequence[Value], scopes: Sequence[Scope], kwargs: Keywords
    ) -> list[Outcome]:
        import asyncio

        method = "abatch" if self._local.abatch else "ainvoke"
        job = _Job(self._step, method, values, scopes, kwargs)
        with self._submitted(job, scopes[0]) as future:
            wrapped = asyncio.wrap_future(future)
            try:
                await asyncio.wait([wrapped])
            finally:
                wrapped.cancel()  # Or asyncio would warn that nobody has read its error.
            return self._received(future, job)

    @contextmanager
    def _submitted(self, job: _Job, scope: Scope) -> Iterator[Future[PicklableOutcomes]]:
        future: Future[PicklableOutcomes] = Future()
        try:
            if self._stopped is None:
                future = scope["executor"].submit(job)
            else:
                future.cancel()
        except Exception as error:  # An executor that is shut down fails each input of the job.
            future.set_exception(error)
        self._queued.add(future)
        try:
            yield future
        except BaseException:
            self._stop(Failure(CancelledError()))
            raise
        finally:
            self._queued.discard(future)

    def _received(self, future: Future[PicklableOutcomes], job: _Job) -> list[Outcome]:
        if future.cancelled():
            return [self._stopped or Failure(CancelledError())] * len(job.configs)
        if (error := future.exception()) is None:
            outcomes = future.result().outcomes
        elif isinstance(error, Exception):
            _blame_pickling(error, job)
            outcomes = [Failure(error)] * len(job.configs)
        else:
            raise error
        failures = [each for each in outcomes if type(each) is Failure]
        if failures and self._fail_fast:
            self._stop(failures[0])
        return outcomes

    def _stop(self, failure: Outcome) -> None:
        """Withdraw the groups that no worker has begun. Their inputs share `failure`."""
        self._stopped = self._stopped or failure
        for future in self._queued.copy():
            future.cancel()


def _groups(scopes: Sequence[Scope]) -> tuple[list[slice], int]:
    """How to cut the inputs, so that a group has one executor, and how many may be out at once."""
    limit = limit_of(scopes[0])
    # Few jobs, since each has the price of a round trip, but enough to keep all workers busy.
    jobs = max(limit, DEFAULT_THREADS)
    size = min(ceil(len(scopes) / jobs), MAX_GROUP)
    starts: list[int] = []
    for _, indices in groupby(range(len(scopes)), lambda index: scopes[index].get("executor")):
        starts += [*indices][::size]
    return [*starmap(slice, pairwise([*starts, len(scopes)]))], limit


def _blame_pickling(error: Exception, job: _Job) -> None:
    """If the job could not be pickled, raise an error that names the part at fault."""
    if not isinstance(error, pickle.PicklingError | AttributeError | TypeError):
        return
    # If a part cannot be pickled, nor can all the steps around it, so the innermost is to blame.
    steps = _innermost_first(job.step)
    parts: list[tuple[str, object]] = [(f"The step {step!r}", step) for step in steps]
    parts += [("The config", job.configs), ("A keyword argument", job.kwargs)]
    # Dask's pickler copes with more than a process pool's, so what it refuses is surely at fault.
    for pickler in (sys.modules.get("cloudpickle", pickle), pickle):
        for name, part in parts:
            if isinstance(outcome := attempt(pickler.dumps, part), Failure):
                raise TypeError(
                    f"{name} cannot be pickled ({outcome.failure()}), so it cannot go to another "
                    "process. Define functions with def at the top of a module, and open locks, "
                    "files and connections inside them; or use threads, with no executor."
                ) from error


def _innermost_first(step: Runnable) -> Iterator[Runnable]:
    for child in children(step):
        yield from _innermost_first(child)
    yield step
