"""The interface: ways to call a step, all derived from `invoke`, and ways to wrap one."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypeGuard, TypeVar, Unpack, overload

from lcel.base.config import Configs, RunnableConfig, Scope, boundary, resolve_config
from lcel.concurrency.contexts import (
    astream_in_context,
    await_in_context,
    context_for,
    stream_in_context,
)
from lcel.concurrency.offload import run_in_executor
from lcel.concurrency.streams import asum_chunks, closed, sum_chunks
from lcel.core import fluent
from lcel.core.aliases import AnyStep, Composable, Input, Invocable, Output
from lcel.describable import Describable
from lcel.observable import Observable
from lcel.runtime.adapter import adapted, overridden
from lcel.runtime.dispatch import RunKind
from lcel.runtime.entry import Batches
from lcel.runtime.functions import Function, calling
from lcel.runtime.operations import Keywords, Operations, select
from lcel.runtime.runs import reported

if TYPE_CHECKING:
    from returns.result import Failure, Result, Success

    from lcel.combinators.recovery import ExponentialJitterParams, RetryOn, RunnableWithFallbacks
    from lcel.core.serializable import RunnableSerializable

T = TypeVar("T")
E1 = TypeVar("E1", bound=Exception)
E2 = TypeVar("E2", bound=Exception)
E3 = TypeVar("E3", bound=Exception)
E4 = TypeVar("E4", bound=Exception)

Errors: TypeAlias = type[BaseException] | Sequence[type[BaseException]]


class Runnable(Composable[Input, Output], Observable[Input, Output], Describable, ABC):
    """A step from `Input` to `Output`. Define `invoke`, and every other method follows.

    When a call returns or raises, or its stream is closed, nothing that it started is still
    queued or running as a task. A thread cannot be stopped: a sync call waits for work that has
    begun, and a cancelled async call leaves it to finish but starts no step after it.
    """

    # Calling.

    @abstractmethod
    def invoke(self, input: Input, config: RunnableConfig | None = None, **kwargs: Any) -> Output:
        """Run the step on one input."""

    async def ainvoke(
        self, input: Input, config: RunnableConfig | None = None, **kwargs: Any
    ) -> Output:
        """`invoke` for async code. Sync work runs on a thread, and never blocks the loop."""
        return await run_in_executor(None, partial(self.invoke, input, config, **kwargs))

    def stream(
        self, input: Input, config: RunnableConfig | None = None, **kwargs: Any
    ) -> Iterator[Output]:
        """Yield chunks that add up to the output. Nothing runs until the first is asked for."""
        yield self.invoke(input, config, **kwargs)

    async def astream(
        self, input: Input, config: RunnableConfig | None = None, **kwargs: Any
    ) -> AsyncIterator[Output]:
        yield await self.ainvoke(input, config, **kwargs)

    def transform(
        self, input: Iterator[Input], config: RunnableConfig | None = None, **kwargs: Any
    ) -> Iterator[Output]:
        """`stream`, for an input that itself comes in chunks."""
        for whole in sum_chunks(input):
            yield from self.stream(whole, config, **kwargs)

    async def atransform(
        self, input: AsyncIterator[Input], config: RunnableConfig | None = None, **kwargs: Any
    ) -> AsyncIterator[Output]:
        for whole in await asum_chunks(input):
            async with closed(self.astream(whole, config, **kwargs)) as chunks:
                async for chunk in chunks:
                    yield chunk

    # fmt: off
    @overload
    def batch(
        self, inputs: Sequence[Input], config: Configs = None, *,
        return_exceptions: Literal[False] = False, **kwargs: Any,
    ) -> list[Output]: ...
    @overload
    def batch(
        self, inputs: Sequence[Input], config: Configs = None, *,
        return_exceptions: bool, **kwargs: Any,
    ) -> list[Output | Exception]: ...
    def batch(
        self, inputs: Sequence[Input], config: Configs = None, *,
        return_exceptions: bool = False, **kwargs: Any,
    ) -> list[Any]:
        """`invoke` on each input, `max_concurrency` (or 32) at a time, in the inputs' order.

        After an error no more inputs start, and the earliest failed input's error is raised.
        With `return_exceptions`, all run, and an error takes the place of its input's output.
        """
        return self._batches(config, kwargs, return_exceptions).run(inputs)

    @overload
    async def abatch(
        self, inputs: Sequence[Input], config: Configs = None, *,
        return_exceptions: Literal[False] = False, **kwargs: Any,
    ) -> list[Output]: ...
    @overload
    async def abatch(
        self, inputs: Sequence[Input], config: Configs = None, *,
        return_exceptions: bool, **kwargs: Any,
    ) -> list[Output | Exception]: ...
    async def abatch(
        self, inputs: Sequence[Input], config: Configs = None, *,
        return_exceptions: bool = False, **kwargs: Any,
    ) -> list[Any]:
        """`batch` for async code. The first error cancels the other inputs.

        By default all inputs run at once, or 32 if a step needs a thread.
        """
        return await self._batches(config, kwargs, return_exceptions).arun(inputs)

    @overload
    def batch_as_completed(
        self, inputs: Iterable[Input], config: Configs = None, *,
        return_exceptions: Literal[False] = False, **kwargs: Any,
    ) -> Iterator[tuple[int, Output]]: ...
    @overload
    def batch_as_completed(
        self, inputs: Iterable[Input], config: Configs = None, *,
        return_exceptions: bool, **kwargs: Any,
    ) -> Iterator[tuple[int, Output | Exception]]: ...
    def batch_as_completed(
        self, inputs: Iterable[Input], config: Configs = None, *,
        return_exceptions: bool = False, **kwargs: Any,
    ) -> Iterator[tuple[int, Any]]:
        """Yield `(index, output)` as each input finishes. `inputs` may be endless."""
        return self._batches(config, kwargs, return_exceptions).as_completed(inputs)

    @overload
    def abatch_as_completed(
        self, inputs: Iterable[Input], config: Configs = None, *,
        return_exceptions: Literal[False] = False, **kwargs: Any,
    ) -> AsyncIterator[tuple[int, Output]]: ...
    @overload
    def abatch_as_completed(
        self, inputs: Iterable[Input], config: Configs = None, *,
        return_exceptions: bool, **kwargs: Any,
    ) -> AsyncIterator[tuple[int, Output | Exception]]: ...
    def abatch_as_completed(
        self, inputs: Iterable[Input], config: Configs = None, *,
        return_exceptions: bool = False, **kwargs: Any,
    ) -> AsyncIterator[tuple[int, Any]]:
        return self._batches(config, kwargs, return_exceptions).aas_completed(inputs)
    # fmt: on

    # Wrapping. Each of these gives a new step and leaves this one as it is.

    def bind(self, **kwargs: Any) -> Runnable[Input, Output]:
        """This step, always called with `kwargs`. A call's own keywords win."""
        return fluent.binding.bound(self, kwargs=kwargs)

    def with_config(
        self, config: RunnableConfig | None = None, **kwargs: Unpack[RunnableConfig]
    ) -> Runnable[Input, Output]:
        """This step, with a config that each call's own is merged over."""
        return fluent.binding.bound(self, config={**(config or {}), **kwargs})

    def with_types(
        self, *, input_type: object = None, output_type: object = None
    ) -> Runnable[Input, Output]:
        """This step, with other types in its schemas and drawings."""
        return fluent.binding.bound(self, input_type=input_type, output_type=output_type)

    def with_retry(
        self,
        *,
        retry_if_exception_type: RetryOn = (Exception,),
        wait_exponential_jitter: bool = True,
        exponential_jitter_params: ExponentialJitterParams | None = None,
        stop_after_attempt: int = 3,
    ) -> Runnable[Input, Output]:
        """Try again after a listed error, or one that a predicate accepts. See `RunnableRetry`."""
        return fluent.recovery.RunnableRetry(
            bound=self,
            retry_exception_types=retry_if_exception_type,
            wait_exponential_jitter=wait_exponential_jitter,
            exponential_jitter_params=exponential_jitter_params,
            max_attempt_number=stop_after_attempt,
        )

    def with_fallbacks(
        self,
        fallbacks: Sequence[Invocable[Input, T]],
        *,
        exceptions_to_handle: Errors = (Exception,),
        exception_key: str | None = None,
    ) -> RunnableWithFallbacks[Input, Output | T]:
        """After a listed error, try each of `fallbacks` in turn. See `RunnableWithFallbacks`."""
        return fluent.recovery.RunnableWithFallbacks(
            runnable=self,
            fallbacks=fallbacks,
            exceptions_to_handle=exceptions_to_handle,
            exception_key=exception_key,
        )

    def map(self) -> Runnable[Sequence[Input], list[Output]]:
        """A step that runs this one on each item of a list, as a batch."""
        return fluent.each.RunnableEach(bound=self)

    def assign(self, **kwargs: AnyStep) -> RunnableSerializable[Input, Any]:
        """Add keys to the dict that this step gives, each computed from that dict."""
        return self | fluent.rows.RunnableAssign(kwargs)

    def pick(self, keys: str | Sequence[str]) -> RunnableSerializable[Input, Any]:
        """Keep one key's value, or a dict of some keys, of the dict that this step gives."""
        return self | fluent.rows.RunnablePick(keys)

    # fmt: off
    @overload
    def as_result(self) -> Runnable[Input, Success[Output] | Failure[Exception]]: ...
    @overload
    def as_result(self, a: type[E1], /) -> Runnable[Input, Success[Output] | Failure[E1]]: ...
    @overload
    def as_result(
        self, a: type[E1], b: type[E2], /
    ) -> Runnable[Input, Success[Output] | Failure[E1] | Failure[E2]]: ...
    @overload
    def as_result(
        self, a: type[E1], b: type[E2], c: type[E3], /
    ) -> Runnable[Input, Success[Output] | Failure[E1] | Failure[E2] | Failure[E3]]: ...
    @overload
    def as_result(
        self, a: type[E1], b: type[E2], c: type[E3], d: type[E4], /, *others: type[E4]
    ) -> Runnable[
        Input, Success[Output] | Failure[E1] | Failure[E2] | Failure[E3] | Failure[E4]
    ]: ...
    # fmt: on
    def as_result(self, *errors: type[Exception]) -> Runnable[Input, Any]:
        """Give `Success(output)`, or `Failure(error)` for one of `errors`. Others still raise.

        >>> from lcel import RunnableLambda
        >>> RunnableLambda(int).as_result(ValueError).invoke("7")
        <Success: 7>
        """
        return fluent.results.RunnableResult(bound=self, errors=errors or (Exception,))

    def unwrap_result(self: Runnable[Input, Result[T, BaseException]]) -> Runnable[Input, T]:
        """Undo `as_result`: give a `Success`'s value, and raise a `Failure`'s own exception."""
        return self | fluent.results.RunnableUnwrap()

    # For subclasses: run a function as this step's run, so that handlers hear of it. The
    # function may take `config` and `run_manager`, and the calls it makes become children.

    def _call_with_config(
        self,
        func: Callable[..., T],
        input_: object,
        config: RunnableConfig | None,
        run_type: str | None = None,
        **kwargs: Any,
    ) -> T:
        step, scope = self._as_own_run(func, config, run_type)
        output: T = context_for(scope).run(step.invoke, input_, scope, kwargs)
        return output

    async def _acall_with_config(
        self,
        func: Callable[..., Awaitable[T]],
        input_: object,
        config: RunnableConfig | None,
        run_type: str | None = None,
        **kwargs: Any,
    ) -> T:
        step, scope = self._as_own_run(func, config, run_type)
        output: T = await await_in_context(context_for(scope), step.ainvoke(input_, scope, kwargs))
        return output

    def _transform_stream_with_config(
        self,
        inputs: Iterator[object],
        transformer: Callable[..., Iterator[T]],
        config: RunnableConfig | None,
        run_type: str | None = None,
        **kwargs: Any,
    ) -> Iterator[T]:
        step, scope = self._as_own_run(transformer, config, run_type)
        return stream_in_context(context_for(scope), step.transform, inputs, scope, kwargs)

    def _atransform_stream_with_config(
        self,
        inputs: AsyncIterator[object],
        transformer: Callable[..., AsyncIterator[T]],
        config: RunnableConfig | None,
        run_type: str | None = None,
        **kwargs: Any,
    ) -> AsyncIterator[T]:
        step, scope = self._as_own_run(transformer, config, run_type)
        return astream_in_context(context_for(scope), step.atransform, inputs, scope, kwargs)

    def _as_own_run(
        self, function: Function, config: RunnableConfig | None, run_type: str | None
    ) -> tuple[Operations, Scope]:
        call = calling(function)
        step = Operations(call, call, call, call)  # The caller knows which of the four it is.
        return select(
            lambda observed: (
                reported(step, self.get_name(), RunKind(run_type)) if observed else step
            ),
            resolve_config(config, boundary.current()),
        )

    def _batches(self, config: Configs, kwargs: Keywords, return_exceptions: bool) -> Batches:
        # An override of `batch` may have called us, so this must be a plain fan-out.
        step = adapted(self, overridden(type(self), Runnable) - {"batch", "abatch"})
        on_executor = partial(fluent.remote.on_executor, self, local=step)
        return Batches(
            lambda _: step, on_executor, boundary.current(), config, kwargs, return_exceptions
        )


def is_runnable(value: object) -> TypeGuard[Runnable]:
    """Whether `value` is a Runnable, lcel's or LangChain's. Only public methods are common."""
    return isinstance(value, (Runnable, boundary.runnable_bases))
