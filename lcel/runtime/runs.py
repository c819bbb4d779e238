"""The run tree: the one wrapper that reports a step to handlers.

Each run has a context of its own, and its handlers are called in it. So a handler may set a
context variable when a run starts, as a tracer does, and only that run's work will see it.
"""

from __future__ import annotations

from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator, Sequence
from contextvars import Context, copy_context
from itertools import repeat
from random import Random
from typing import Any, Final, TypeVar
from uuid import UUID

from returns.result import Success

from lcel.base.callbacks import AnyManager, CallbackManager, as_manager
from lcel.base.chunks import Sum
from lcel.base.config import (
    Scope,
    current_scope,
    metadata_of,
    set_current_scope,
    without_run_identity,
)
from lcel.base.interop import export_manager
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
from lcel.runtime.operations import NO_KEYWORDS, Keywords, Operations, Value

T = TypeVar("T")

_STILL_STREAMING: Final = {"input": ""}
_TELLING: Final[Scope] = {}


def in_own_context() -> bool:
    """For a handler: whether it is in a context of the run's own. LangChain's runs have none."""
    return current_scope() is _TELLING


_random: Final = Random()  # Our own, so that a program's `random.seed` repeats no id.
after_fork(_random.seed)


def _new_id() -> UUID:
    """`uuid4()` without its system call, which every run would pay for."""
    return UUID(int=_random.getrandbits(128), version=4)


class _Run:
    """One call of one step. Its `scope` is the one for the step's children."""

    __slots__ = ("_about", "_kind", "_manager", "_name", "scope")

    def __init__(self, name: str, kind: RunKind, scope: Scope) -> None:
        manager = as_manager(scope.get("callbacks"))
        handlers, parent_run_id, tags, metadata, step_tags, foreign = manager
        run_id = scope.get("run_id") or _new_id()
        if "tags" in scope:
            tags = tuple(dict.fromkeys((*tags, *scope["tags"])))
        if "metadata" in scope or "configurable" in scope:
            metadata = {**metadata, **metadata_of(scope)}
        self._name, self._kind = scope.get("run_name", name), kind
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

    def tap(self, method: str, streams: StreamStack) -> None:
        """A handler sees chunks by wrapping the output: `tap_output_iter(run_id, chunks)`."""
        for handler in self._manager.handlers:
            if tap := getattr(handler, method, None):
                streams.append(tap(self._manager.parent_run_id, streams[-1]))

    def _tell(self, event: CallbackEvent, details: Keywords) -> HandlerWork:
        # A handler that calls a Runnable must not hear that call too, and so on for ever.
        set_current_scope(_TELLING)
        about = {**self._about, **details} if details else self._about
        return dispatch(self._manager.handlers, event, about)


def reported(step: Operations, name: str, kind: RunKind) -> Operations:
    """`step`, with each call that has a handler reported as a run that starts and ends once.

    A stream that is closed early has ended; one that is cancelled has failed.
    """

    def invoke(value: Value, scope: Scope, kwargs: Keywords) -> Value:
        run = _Run(name, kind, scope)
        try:
            finish(run.start(value))
            set_current_scope(run.scope)
            output = step.invoke(value, run.scope, kwargs)
        except BaseException as error:
            finish(run.fail(error))
            raise
        finish(run.end(output))
        return output

    async def ainvoke(context: Context, value: Value, scope: Scope, kwargs: Keywords) -> Value:
        run = _Run(name, kind, scope)
        try:
            await afinish(run.start(value), context)
            set_current_scope(run.scope)
            output = await step.ainvoke(value, run.scope, kwargs)
        except BaseException as error:
            await afinish(run.fail(error), context)
            raise
        await afinish(run.end(output), context)
        return output

    def transform(chunks: Iterator[Value], scope: Scope, kwargs: Keywords) -> Iterator[Value]:
        run, inputs, outputs = _Run(name, kind, scope), Sum(Exception), Sum(Exception)
        if step.needs_whole_input:
            whole = sum_chunks(chunks)
            inputs.add(value := whole[0] if whole else None)
            chunks = iter(whole)
        else:
            value, chunks = _STILL_STREAMING.copy(), tap_chunks(chunks, inputs.add)
        try:
            finish(run.start(value))
            set_current_scope(run.scope)
            with closed(StreamStack()) as streams:
                streams.append(step.transform(chunks, run.scope, kwargs))
                run.tap("tap_output_iter", streams)
                for chunk in streams[-1]:
                    outputs.add(chunk)
                    finish(run.chunk(chunk))
                    yield chunk
        except GeneratorExit:
            pass
        except BaseException as error:
            finish(run.fail(error, {"inputs": inputs.total()}))
            raise
        finish(run.end(outputs.total(), {"inputs": inputs.total()}))

    async def atransform(
        context: Context, chunks: AsyncIterator[Value], scope: Scope, kwargs: Keywords
    ) -> AsyncIterator[Value]:
        run, inputs, outputs = _Run(name, kind, scope), Sum(Exception), Sum(Exception)
        if step.needs_whole_input:
            whole = await asum_chunks(chunks)
            inputs.add(value := whole[0] if whole else None)
            chunks = BufferedStream(whole)
        else:
            value, chunks = _STILL_STREAMING.copy(), ATapChunks(chunks, inputs.add)
        streams = StreamStack()
        try:
            if pending := run.start(value):
                await afinish(pending, context)
            set_current_scope(run.scope)
            try:
                streams.append(step.atransform(chunks, run.scope, kwargs))
                run.tap("tap_output_aiter", streams)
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

    def batch(values: Sequence[Value], scopes: Sequence[Scope], kwargs: Keywords) -> list[Outcome]:
        assert step.batch
        if not any(scope.get("callbacks") for scope in scopes):
            return step.batch(values, [*map(without_run_identity, scopes)], kwargs)
        runs = [_Run(name, kind, scope) for scope in scopes]
        try:
            finish(_each(_Run.start, runs, values))
            outcomes = step.batch(values, [run.scope for run in runs], kwargs)
        except BaseException as error:
            finish(_each(_Run.fail, runs, repeat(error)))
            raise
        with PendingOutcomes(outcomes):
            finish(_each(_Run.settle, runs, outcomes))
        return outcomes

    async def abatch(
        values: Sequence[Value], scopes: Sequence[Scope], kwargs: Keywords
    ) -> list[Outcome]:
        assert step.abatch
        if not any(scope.get("callbacks") for scope in scopes):
            return await step.abatch(values, [*map(without_run_identity, scopes)], kwargs)
        runs = [_Run(name, kind, scope) for scope in scopes]
        try:
            await afinish(_each(_Run.start, runs, values))
            outcomes = await step.abatch(values, [run.scope for run in runs], kwargs)
        except BaseException as error:
            await afinish(_each(_Run.fail, runs, repeat(error)))
            raise
        with PendingOutcomes(outcomes):
            await afinish(_each(_Run.settle, runs, outcomes))
        return outcomes

    def ainvoke_apart(*call: Any) -> Awaitable[Value]:
        context = copy_context()
        return await_in_context(context, ainvoke(context, *call))

    def atransform_apart(*call: Any) -> AsyncIterator[Value]:
        context = copy_context()
        return OwnedStreamInContext(context, atransform(context, *call))

    return step._replace(
        invoke=if_observed(lambda *call: copy_context().run(invoke, *call), step.invoke),
        ainvoke=if_observed(ainvoke_apart, step.ainvoke),
        transform=if_observed(
            lambda *call: stream_in_context(copy_context(), transform, *call), step.transform
        ),
        atransform=if_observed(atransform_apart, step.atransform),
        batch=step.batch and batch,
        abatch=step.abatch and abatch,
    )


def if_observed(as_a_run: Callable[..., T], plainly: Callable[..., T]) -> Callable[..., T]:
    """One operation for a call that has a handler, and another for one that needs no run."""

    def operation(value: Value, scope: Scope, kwargs: Keywords) -> T:
        if not scope:
            return plainly(value, scope, kwargs)
        if scope.get("callbacks"):
            return as_a_run(value, scope, kwargs)
        is_named = "run_name" in scope or "run_id" in scope
        return plainly(value, without_run_identity(scope) if is_named else scope, kwargs)

    return operation


def _each(
    event: Callable[[_Run, Value], HandlerWork], runs: list[_Run], details: Iterable[Value]
) -> HandlerWork:
    return together([capture(copy_context().run, event, *pair) for pair in zip(runs, details)])


def tagged(
    step: Operations, tag: str, before: Callable[[CallbackManager], None] | None = None
) -> Operations:
    """`step`, with `tag` on its own run but not on its children's. `before` sees each call."""

    tags = (tag,)

    def marked(scope: Scope) -> Scope:
        if not scope.get("callbacks"):
            return scope
        manager = _child(scope, tags)
        if before is not None:
            before(manager)
        return {**scope, "callbacks": manager}

    return rescoped(step, marked)


def rescoped(step: Operations, marked: Callable[[Scope], Scope]) -> Operations:
    """`step`, with `marked` applied to the scope of each call, unless that is empty."""

    def for_one(operation: Callable[..., T]) -> Callable[..., T]:
        return lambda value, scope, kwargs: operation(value, scope and marked(scope), kwargs)

    def for_many(operation: Callable[..., T]) -> Callable[..., T]:
        return lambda values, scopes, kwargs: operation(values, [*map(marked, scopes)], kwargs)

    return step._replace(
        invoke=for_one(step.invoke),
        ainvoke=for_one(step.ainvoke),
        transform=for_one(step.transform),
        atransform=for_one(step.atransform),
        batch=step.batch and for_many(step.batch),
        abatch=step.abatch and for_many(step.abatch),
    )


def _child(scope: Scope, step_tags: tuple[str, ...] = ()) -> CallbackManager:
    handlers, parent_run_id, tags, metadata, _, foreign = as_manager(scope.get("callbacks"))
    return CallbackManager(handlers, parent_run_id, tags, metadata, step_tags, foreign)


class RunManager:
    """What a function's `run_manager` parameter receives: the run that it is part of."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self.run_id: UUID = _child(scope).parent_run_id or _new_id()

    def get_child(self, tag: str | None = None) -> AnyManager:
        """The `callbacks` for a call that is to be a child of this run, with `tag` on it."""
        return export_manager(_child(self._scope, (tag,) if tag else ()))
