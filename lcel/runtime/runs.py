"""The run tree: the one wrapper that reports a step to handlers.

Each run has a context of its own, and its handlers are called in it. So a handler may set a
context variable when a run starts, as a tracer does, and only that run's work will see it.
"""

from __future__ import annotations

from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator, Sequence
from contextvars import Context, copy_context
from functools import partial
from itertools import repeat
from random import Random
from typing import Any, Final, TypeAlias, TypeVar
from uuid import UUID

from returns.result import Success

from lcel.base.callbacks import CallbackManager, as_manager, having
from lcel.base.chunks import Sum
from lcel.base.config import (
    Scope,
    current_scope,
    metadata_of,
    set_current_scope,
    without_run_identity,
)
from lcel.concurrency.contexts import OwnedStreamInContext, await_in_context, stream_in_context
from lcel.concurrency.outcomes import Outcome, PendingOutcomes, capture
from lcel.concurrency.pool import after_fork
from lcel.concurrency.streams import (
    ATapChunks,
    BufferedStream,
    StreamStack,
    asum_chunks,
    closed,
    sum_chunks,
    tap_chunks,
)
from lcel.runtime.dispatch import (
    CallbackEvent,
    HandlerWork,
    RunKind,
    afinish,
    dispatch,
    finish,
    together,
)
from lcel.runtime.operations import (
    NO_KEYWORDS,
    ABatch,
    AInvoke,
    ATransform,
    Batch,
    Invoke,
    Keywords,
    Operations,
    Transform,
    Value,
)

T = TypeVar("T")

_STILL_STREAMING: Final = {"input": ""}
"""What a handler is told of an input that has not all arrived, as in LangChain."""
_TELLING: Final[Scope] = {}
"""The scope while handlers are called. It is empty, and known by its identity."""


def in_own_context() -> bool:
    """For a handler: whether it is in a context of the run's own. LangChain's runs have none."""
    return current_scope() is _TELLING


_random: Final = Random()  # Our own, so that a program's `random.seed` repeats no id.
after_fork(_random.seed)


def new_run_id() -> UUID:
    """`uuid4()` without its system call, which every run would pay for."""
    return UUID(int=_random.getrandbits(128), version=4)


class _Run:
    """One call of one step. Its `scope` is the one for the step's children."""

    __slots__ = ("_about", "_kind", "_manager", "_name", "scope")

    def __init__(self, name: str, kind: RunKind, scope: Scope) -> None:
        manager = as_manager(scope.get("callbacks"))
        handlers, parent_run_id, tags, metadata, step_tags, foreign = manager
        run_id = scope.get("run_id") or new_run_id()
        if "tags" in scope:
            tags = tuple(dict.fromkeys((*tags, *scope["tags"])))  # Each once, in order.
        if "metadata" in scope or "configurable" in scope:
            metadata = {**metadata, **metadata_of(scope)}
        self._name = scope.get("run_name", name)
        self._kind = kind
        self._manager = CallbackManager(handlers, run_id, tags, metadata, (), foreign)
        self._about = {
            "run_id": run_id,
            "parent_run_id": parent_run_id,
            "tags": [*step_tags, *tags],
        }
        self.scope = {**without_run_identity(scope), "callbacks": self._manager}

    def start(self, value: Value) -> HandlerWork:
        named = {"name": self._name, "metadata": dict(self._manager.metadata or ())}
        return self._tell(self._kind.start(self._name, value), named)

    def end(self, output: Value, details: Keywords = NO_KEYWORDS) -> HandlerWork:
        return self._tell(self._kind.end(output), details)

    def fail(self, error: BaseException, details: Keywords = NO_KEYWORDS) -> HandlerWork:
        return self._tell(self._kind.error(error), details)

    def settle(self, outcome: Outcome) -> HandlerWork:
        if isinstance(outcome, Success):
            return self.end(outcome.unwrap())
        return self.fail(outcome.failure())

    def chunk(self, chunk: Value) -> HandlerWork:
        event = self._kind.chunk(chunk)
        return None if event is None else dispatch(self._manager.handlers, event, self._about)

    def tap(self, streams: StreamStack) -> None:
        """Let handlers wrap the last of the streams. All are kept, so that all get closed."""
        for handler in having("tap_output_iter", self._manager.handlers):
            streams.append(handler.tap_output_iter(self._manager.current_run, streams[-1]))

    def atap(self, streams: StreamStack) -> None:
        for handler in having("tap_output_aiter", self._manager.handlers):
            streams.append(handler.tap_output_aiter(self._manager.current_run, streams[-1]))

    def _tell(self, event: CallbackEvent, details: Keywords) -> HandlerWork:
        # A handler that calls a Runnable must not hear that call too, and so on for ever.
        set_current_scope(_TELLING)
        about = {**self._about, **details} if details else self._about
        return dispatch(self._manager.handlers, event, about)


_NewRun: TypeAlias = Callable[[Scope], _Run]


def reported(step: Operations, name: str, kind: RunKind) -> Operations:
    """`step`, with each call that has a handler reported as a run that starts and ends once.

    A stream that is closed early has ended; one that is cancelled has failed.
    """
    new_run = partial(_Run, name, kind)
    return step._replace(
        invoke=if_observed(_reported_invoke(step, new_run), step.invoke),
        ainvoke=if_observed(_reported_ainvoke(step, new_run), step.ainvoke),
        transform=if_observed(_reported_transform(step, new_run), step.transform),
        atransform=if_observed(_reported_atransform(step, new_run), step.atransform),
        batch=step.batch and _reported_batch(step.batch, new_run),
        abatch=step.abatch and _reported_abatch(step.abatch, new_run),
    )


def _reported_invoke(step: Operations, new_run: _NewRun) -> Invoke:
    def invoke(value: Value, scope: Scope, kwargs: Keywords) -> Value:
        run = new_run(scope)
        try:
            # Inside the `try`, so that if one handler raises, the others still hear the run end.
            finish(run.start(value))
            set_current_scope(run.scope)
            output = step.invoke(value, run.scope, kwargs)
        except BaseException as error:
            finish(run.fail(error))
            raise
        finish(run.end(output))
        return output

    return lambda *call: copy_context().run(invoke, *call)


def _reported_ainvoke(step: Operations, new_run: _NewRun) -> AInvoke:
    # It is told its own context, since async handlers run in a task, which has to be given that.
    async def ainvoke(context: Context, value: Value, scope: Scope, kwargs: Keywords) -> Value:
        run = new_run(scope)
        try:
            await afinish(run.start(value), context)
            set_current_scope(run.scope)
            output = await step.ainvoke(value, run.scope, kwargs)
        except BaseException as error:
            await afinish(run.fail(error), context)
            raise
        await afinish(run.end(output), context)
        return output

    def apart(*call: Any) -> Awaitable[Value]:
        context = copy_context()
        return await_in_context(context, ainvoke(context, *call))

    return apart


def _reported_transform(step: Operations, new_run: _NewRun) -> Transform:
    def transform(chunks: Iterator[Value], scope: Scope, kwargs: Keywords) -> Iterator[Value]:
        run = new_run(scope)
        # The sums are only for handlers, so chunks that cannot be added must not fail the call.
        inputs = Sum(Exception)
        outputs = Sum(Exception)
        # Such a step would wait for all of its input anyway, so its run can start with the real
        # one.
        if step.needs_whole_input:
            whole = sum_chunks(chunks)
            value = whole[0] if whole else None
            inputs.add(value)
            chunks = iter(whole)
        else:
            value = _STILL_STREAMING.copy()
            chunks = tap_chunks(chunks, inputs.add)
        try:
            finish(run.start(value))
            set_current_scope(run.scope)
            with closed(StreamStack()) as streams:
                streams.append(step.transform(chunks, run.scope, kwargs))
                run.tap(streams)
                for chunk in streams[-1]:
                    outputs.add(chunk)
                    finish(run.chunk(chunk))
                    yield chunk
        except GeneratorExit:
            pass  # The reader has had enough, which is an end like any other.
        except BaseException as error:
            finish(run.fail(error, {"inputs": inputs.total()}))
            raise
        finish(run.end(outputs.total(), {"inputs": inputs.total()}))

    return lambda *call: stream_in_context(copy_context(), transform, *call)


def _reported_atransform(step: Operations, new_run: _NewRun) -> ATransform:
    async def atransform(
        context: Context, chunks: AsyncIterator[Value], scope: Scope, kwargs: Keywords
    ) -> AsyncIterator[Value]:
        run = new_run(scope)
        inputs = Sum(Exception)
        outputs = Sum(Exception)
        if step.needs_whole_input:
            whole = await asum_chunks(chunks)
            value = whole[0] if whole else None
            inputs.add(value)
            chunks = BufferedStream(whole)
        else:
            value = _STILL_STREAMING.copy()
            chunks = ATapChunks(chunks, inputs.add)
        streams = StreamStack()
        try:
            # Most handlers are sync and leave nothing pending, which spares a coroutine.
            if pending := run.start(value):
                await afinish(pending, context)
            set_current_scope(run.scope)
            try:
                streams.append(step.atransform(chunks, run.scope, kwargs))
                run.atap(streams)
                async for chunk in streams[-1]:
                    outputs.add(chunk)
                    if pending := run.chunk(chunk):
                        await afinish(pending, context)
                    yield chunk
            finally:
                await streams.aclose()
        except GeneratorExit:
            pass
        except BaseException as error:
            await afinish(run.fail(error, {"inputs": inputs.total()}), context)
            raise
        if pending := run.end(outputs.total(), {"inputs": inputs.total()}):
            await afinish(pending, context)

    def apart(*call: Any) -> AsyncIterator[Value]:
        context = copy_context()
        return OwnedStreamInContext(context, atransform(context, *call))

    return apart


def _reported_batch(inner: Batch, new_run: _NewRun) -> Batch:
    """The step gets all inputs in one call, but each input has a run of its own."""

    def batch(values: Sequence[Value], scopes: Sequence[Scope], kwargs: Keywords) -> list[Outcome]:
        if not any(scope.get("callbacks") for scope in scopes):
            return inner(values, [*map(without_run_identity, scopes)], kwargs)
        runs = [new_run(scope) for scope in scopes]
        try:
            finish(_each(_Run.start, runs, values))
            outcomes = inner(values, [run.scope for run in runs], kwargs)
        except BaseException as error:
            finish(_each(_Run.fail, runs, repeat(error)))
            raise
        with PendingOutcomes(outcomes):  # A handler that raises must not hide the inputs' errors.
            finish(_each(_Run.settle, runs, outcomes))
        return outcomes

    return batch


def _reported_abatch(inner: ABatch, new_run: _NewRun) -> ABatch:
    async def abatch(
        values: Sequence[Value], scopes: Sequence[Scope], kwargs: Keywords
    ) -> list[Outcome]:
        if not any(scope.get("callbacks") for scope in scopes):
            return await inner(values, [*map(without_run_identity, scopes)], kwargs)
        runs = [new_run(scope) for scope in scopes]
        try:
            await afinish(_each(_Run.start, runs, values))
            outcomes = await inner(values, [run.scope for run in runs], kwargs)
        except BaseException as error:
            await afinish(_each(_Run.fail, runs, repeat(error)))
            raise
        with PendingOutcomes(outcomes):
            await afinish(_each(_Run.settle, runs, outcomes))
        return outcomes

    return abatch


def if_observed(as_a_run: Callable[..., T], plainly: Callable[..., T]) -> Callable[..., T]:
    """One operation for a call that has a handler, and another for one that needs no run."""

    def operation(value: Value, scope: Scope, kwargs: Keywords) -> T:
        if not scope:
            return plainly(value, scope, kwargs)
        if scope.get("callbacks"):
            return as_a_run(value, scope, kwargs)
        # With no run to take them, these would pass to a step further in.
        is_named = "run_name" in scope or "run_id" in scope
        return plainly(value, without_run_identity(scope) if is_named else scope, kwargs)

    return operation


def _each(
    event: Callable[[_Run, Value], HandlerWork], runs: list[_Run], details: Iterable[Value]
) -> HandlerWork:
    """Tell of every run of a batch, each in its own context, even if a handler raises for one."""
    told = [capture(copy_context().run, event, run, detail) for run, detail in zip(runs, details)]
    return together(told)
