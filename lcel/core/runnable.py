"""The interface: ways to call a step, all derived from `invoke`, and ways to wrap one."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import (
    AsyncGenerator,
    AsyncIterator,
    Awaitable,
    Callable,
    Generator,
    Iterable,
    Iterator,
    Mapping,
    Sequence,
)
from functools import partial
from typing import (
    TYPE_CHECKING,
    Any,
    Generic,
    Literal,
    Never,
    TypeAlias,
    TypeGuard,
    Unpack,
    overload,
)

from typing_extensions import TypeVar

from lcel.base.config import (
    Configs,
    RunnableConfig,
    Scope,
    current_scope,
    resolve_config,
)
from lcel.base.interop import runnable_bases
from lcel.concurrency.contexts import (
    astream_in_context,
    await_in_context,
    context_for,
    stream_in_context,
)
from lcel.concurrency.offload import run_in_executor
from lcel.concurrency.streams import asum_chunks, closed, sum_chunks
from lcel.core import fluent
from lcel.core._dialects import Overridden
from lcel.core.aliases import (
    T0,
    T1,
    T2,
    T3,
    T4,
    T5,
    A,
    AnyStep,
    B,
    Input,
    Invocable,
    Output,
    Row,
    Step,
    Unguessed,
    WithConfig,
)
from lcel.core.subclasses import hand_config_on
from lcel.runtime.adapter import adapted, overridden
from lcel.runtime.dispatch import RunKind
from lcel.runtime.entry import Batches
from lcel.runtime.functions import Function, calling
from lcel.runtime.operations import Keywords, Operations
from lcel.runtime.runs import reported

if TYPE_CHECKING:
    from pydantic import BaseModel
    from returns.result import Failure, Result, Success

    from lcel.core.fluent import RunnableSerializable as Pipe

T = TypeVar("T")
U = TypeVar("U")
F = TypeVar("F", bound="Failure[Any]", default=Never)
G = TypeVar("G", bound="Failure[Any]", default=Never)
Classes: TypeAlias = type[T] | tuple[type[T], ...]
E1 = TypeVar("E1", bound=Exception)
E2 = TypeVar("E2", bound=Exception)
E3 = TypeVar("E3", bound=Exception)
E4 = TypeVar("E4", bound=Exception)
E5 = TypeVar("E5", bound=Exception)
E6 = TypeVar("E6", bound=Exception, default=Never)

Listener: TypeAlias = (
    Callable[["fluent.observe.run.Run"], T]
    | Callable[["fluent.observe.run.Run", RunnableConfig], T]
    | None
)
Names: TypeAlias = Sequence[str] | None
Errors: TypeAlias = type[BaseException] | Sequence[type[BaseException]]


class Runnable(ABC, Generic[Input, Output]):
    """A step from `Input` to `Output`. Define `invoke`, and every other method follows.

    When a call returns or raises, or its stream is closed, nothing that it started is still
    queued or running as a task. A thread cannot be stopped: a sync call waits for work that has
    begun, and a cancelled async call leaves it to finish but starts no step after it.
    """

    name: str | None = None

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        hand_config_on(cls, Runnable)

    # Calling.

    @abstractmethod
    def invoke(self, input: Input, config: RunnableConfig | None = None, **kwargs: Any) -> Output:
        """Run the step on one input."""

    async def ainvoke(
        self, input: Input, config: RunnableConfig | None = None, **kwargs: Any
    ) -> Output:
        """`invoke` for async code. Sync work runs on a thread, and never blocks the loop."""
        return await run_in_executor(None, partial(self.invoke, input, config, **kwargs))

    def stream(  # type: ignore[return]
        self, input: Input, config: RunnableConfig | None = None, **kwargs: Any
    ) -> Generator[Output] | Overridden:
        """Yield chunks that add up to the output. Nothing runs until the first is asked for."""
        yield self.invoke(input, config, **kwargs)

    def astream(
        self, input: Input, config: RunnableConfig | None = None, **kwargs: Any
    ) -> AsyncGenerator[Output] | Overridden:
        async def whole() -> AsyncGenerator[Output]:
            yield await self.ainvoke(input, config, **kwargs)

        return whole()

    def transform(  # type: ignore[return]
        self, input: Iterator[Input], config: RunnableConfig | None = None, **kwargs: Any
    ) -> Generator[Output] | Overridden:
        """`stream`, for an input that itself comes in chunks."""
        # A loop of one turn, or of none if the input had no chunks.
        for whole in sum_chunks(input):
            yield from self.stream(whole, config, **kwargs)

    def atransform(
        self, input: AsyncIterator[Input], config: RunnableConfig | None = None, **kwargs: Any
    ) -> AsyncGenerator[Output] | Overridden:
        async def streamed() -> AsyncGenerator[Output]:
            for whole in await asum_chunks(input):
                async with closed(self.astream(whole, config, **kwargs)) as chunks:
                    async for chunk in chunks:
                        yield chunk

        return streamed()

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
    ) -> Generator[tuple[int, Output]]: ...
    @overload
    def batch_as_completed(
        self, inputs: Iterable[Input], config: Configs = None, *,
        return_exceptions: bool, **kwargs: Any,
    ) -> Generator[tuple[int, Output | Exception]]: ...
    def batch_as_completed(
        self, inputs: Iterable[Input], config: Configs = None, *,
        return_exceptions: bool = False, **kwargs: Any,
    ) -> Generator[tuple[int, Any]]:
        """Yield `(index, output)` as each input finishes. `inputs` may be endless."""
        return self._batches(config, kwargs, return_exceptions).as_completed(inputs)

    @overload
    def abatch_as_completed(
        self, inputs: Iterable[Input], config: Configs = None, *,
        return_exceptions: Literal[False] = False, **kwargs: Any,
    ) -> AsyncGenerator[tuple[int, Output]]: ...
    @overload
    def abatch_as_completed(
        self, inputs: Iterable[Input], config: Configs = None, *,
        return_exceptions: bool, **kwargs: Any,
    ) -> AsyncGenerator[tuple[int, Output | Exception]]: ...
    def abatch_as_completed(
        self, inputs: Iterable[Input], config: Configs = None, *,
        return_exceptions: bool = False, **kwargs: Any,
    ) -> AsyncGenerator[tuple[int, Any]]:
        return self._batches(config, kwargs, return_exceptions).aas_completed(inputs)
    # fmt: on

    # Joining. Order matters in the overloads. A plain `B` matches any result, so it follows the
    # special ones, and generators come last, or a lambda would be offered an iterator.

    # fmt: off
    @overload
    def __or__(self, other: Row) -> Pipe[Input, Any]: ...
    @overload
    def __or__(self, other: Invocable[Output, B]) -> Pipe[Input, B]: ...
    @overload
    def __or__(self, other: Callable[[Output], Awaitable[B]]) -> Pipe[Input, B]: ...
    @overload
    def __or__(self, other: Callable[[Output], Invocable[Output, B]]) -> Pipe[Input, B]: ...
    @overload
    def __or__(self, other: Callable[[Output], B]) -> Pipe[Input, B]: ...
    @overload
    def __or__(self, other: WithConfig[Output, Awaitable[B]]) -> Pipe[Input, B]: ...
    @overload
    def __or__(self, other: WithConfig[Output, Invocable[Output, B]]) -> Pipe[Input, B]: ...
    @overload
    def __or__(self, other: WithConfig[Output, B]) -> Pipe[Input, B]: ...
    @overload
    def __or__(self, other: Callable[[Iterator[Output]], Iterator[B]]) -> Pipe[Input, B]: ...
    @overload
    def __or__(
        self, other: Callable[[AsyncIterator[Output]], AsyncIterator[B]]
    ) -> Pipe[Input, B]: ...
    # fmt: on
    def __or__(self, other: Any) -> Pipe[Any, Any]:
        """A sequence that feeds this step's output to `other`."""
        return fluent.sequence.joined(self, other)

    # fmt: off
    @overload
    def __ror__(self, other: Mapping[str, Unguessed[T0, object]]) -> Pipe[T0, Output]: ...
    @overload
    def __ror__(self, other: Row) -> Pipe[Any, Output]: ...
    @overload
    def __ror__(self, other: Invocable[A, Input]) -> Pipe[A, Output]: ...
    @overload
    def __ror__(self, other: Callable[[A], Awaitable[Input]]) -> Pipe[A, Output]: ...
    @overload
    def __ror__(self, other: Callable[[A], Invocable[A, Input]]) -> Pipe[A, Output]: ...
    @overload
    def __ror__(self, other: Callable[[A], Input]) -> Pipe[A, Output]: ...
    @overload
    def __ror__(self, other: WithConfig[A, Awaitable[Input]]) -> Pipe[A, Output]: ...
    @overload
    def __ror__(self, other: WithConfig[A, Invocable[A, Input]]) -> Pipe[A, Output]: ...
    @overload
    def __ror__(self, other: WithConfig[A, Input]) -> Pipe[A, Output]: ...
    @overload
    def __ror__(self, other: Callable[[Iterator[A]], Iterator[Input]]) -> Pipe[A, Output]: ...
    @overload
    def __ror__(
        self, other: Callable[[AsyncIterator[A]], AsyncIterator[Input]]
    ) -> Pipe[A, Output]: ...
    # fmt: on
    def __ror__(self, other: Any) -> Pipe[Any, Any]:
        return fluent.sequence.joined(other, self)

    # fmt: off
    @overload
    def pipe(self, a: Step[Output, T1], /, *, name: str | None = None) -> Pipe[Input, T1]: ...
    @overload
    def pipe(
        self, a: Step[Output, T1], b: Step[T1, T2], /, *, name: str | None = None
    ) -> Pipe[Input, T2]: ...
    @overload
    def pipe(
        self, a: Step[Output, T1], b: Step[T1, T2], c: Step[T2, T3], /, *, name: str | None = None
    ) -> Pipe[Input, T3]: ...
    @overload
    def pipe(
        self, a: Step[Output, T1], b: Step[T1, T2], c: Step[T2, T3], d: Step[T3, T4], /,
        *, name: str | None = None,
    ) -> Pipe[Input, T4]: ...
    @overload
    def pipe(
        self, a: Step[Output, T1], b: Step[T1, T2], c: Step[T2, T3], d: Step[T3, T4],
        e: Step[T4, T5], /, *, name: str | None = None,
    ) -> Pipe[Input, T5]: ...
    @overload
    def pipe(
        self, a: Step[Output, Any], b: AnyStep, c: AnyStep, d: AnyStep, e: AnyStep, f: AnyStep, /,
        *others: AnyStep, name: str | None = None,
    ) -> Pipe[Input, Any]: ...
    # fmt: on
    def pipe(self, *others: Any, name: str | None = None) -> Pipe[Any, Any]:
        """`self | others[0] | others[1] | ...`, under a name."""
        return fluent.sequence.joined(self, *others, name=name)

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
        retry_if_exception_type: fluent.recovery.RetryOn = (Exception,),
        wait_exponential_jitter: bool = True,
        exponential_jitter_params: fluent.recovery.ExponentialJitterParams | None = None,
        stop_after_attempt: int = 3,
        retry_if_result: Callable[[Output], object] | None = None,
        exception_key: str | None = None,
    ) -> Runnable[Input, Output]:
        """Try again after a listed error, or an output that `retry_if_result` rejects.

        With `exception_key`, the next attempt finds that error or output in its input dict.
        """
        return fluent.recovery.RunnableRetry(
            bound=self,
            retry_exception_types=retry_if_exception_type,
            wait_exponential_jitter=wait_exponential_jitter,
            exponential_jitter_params=exponential_jitter_params,
            max_attempt_number=stop_after_attempt,
            retry_if_result=retry_if_result,
            exception_key=exception_key,
        )

    def with_fallbacks(
        self,
        fallbacks: Sequence[Invocable[Input, T]],
        *,
        exceptions_to_handle: Errors = (Exception,),
        exception_key: str | None = None,
        fallback_if_result: Callable[[Output | T], object] | None = None,
    ) -> fluent.recovery.RunnableWithFallbacks[Input, Output | T]:
        """After a listed error or a rejected output, try each of `fallbacks` in turn."""
        return fluent.recovery.RunnableWithFallbacks(
            runnable=self,
            fallbacks=fallbacks,
            exceptions_to_handle=exceptions_to_handle,
            fallback_if_result=fallback_if_result,
            exception_key=exception_key,
        )

    def with_timeout(self, seconds: float) -> Runnable[Input, Output]:
        """Raise `TimeoutError` if the output, or a stream's next chunk, takes over `seconds`.

        Async work is cancelled. A thread cannot be stopped: it runs on unseen, but starts no
        further step, and the program's exit does not wait for it.
        """
        return fluent.timeout.RunnableWithTimeout(bound=self, seconds=seconds)

    def with_rate_limit(
        self, per_second: float | fluent.rate_limit.RateLimit
    ) -> Runnable[Input, Output]:
        """Start at most `per_second` calls a second. Steps that get one `RateLimit` share it."""
        limits = fluent.rate_limit
        if not isinstance(per_second, limits.RateLimit):
            per_second = limits.RateLimit(per_second)
        return limits.RunnableWithRateLimit(bound=self, limit=per_second)

    def map(self) -> Runnable[Sequence[Input], list[Output]]:
        """A step that runs this one on each item of a list, as a batch."""
        return fluent.each.RunnableEach(bound=self)

    def assign(self, **kwargs: AnyStep) -> Pipe[Input, Any]:
        """Add keys to the dict that this step gives, each computed from that dict."""
        return self | fluent.rows.RunnableAssign(kwargs)

    def pick(self, keys: str | Sequence[str]) -> Pipe[Input, Any]:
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
        self, a: type[E1], b: type[E2], c: type[E3], d: type[E4], /
    ) -> Runnable[
        Input, Success[Output] | Failure[E1] | Failure[E2] | Failure[E3] | Failure[E4]
    ]: ...
    @overload
    def as_result(
        self, a: type[E1], b: type[E2], c: type[E3], d: type[E4], e: type[E5], /, *others: type[E6]
    ) -> Runnable[
        Input,
        Success[Output] | Failure[E1] | Failure[E2] | Failure[E3] | Failure[E4] | Failure[E5 | E6],
    ]: ...
    # fmt: on
    def as_result(self, *errors: type[Exception]) -> Runnable[Input, Any]:
        """Give `Success(output)`, or `Failure(error)` for one of `errors`. Others still raise.

        >>> from lcel import RunnableLambda
        >>> RunnableLambda(int).as_result(ValueError).invoke("7")
        <Success: 7>
        """
        return fluent.results.RunnableResult(bound=self, errors=errors or (Exception,))

    # fmt: off
    @overload
    def and_then(
        self: Runnable[Input, Success[A] | F], step: Step[A, Success[B] | G]
    ) -> Runnable[Input, Success[B] | F | G]: ...
    @overload
    def and_then(  # type: ignore[overload-overlap]
        self: Runnable[Input, Result[A, T]], step: Step[A, Result[B, U]]
    ) -> Runnable[Input, Result[B, T | U]]: ...
    @overload
    def and_then(
        self: Runnable[Input, Success[A] | F], step: Step[A, B]
    ) -> Runnable[Input, Success[B] | F]: ...
    @overload
    def and_then(
        self: Runnable[Input, Result[A, T]], step: Step[A, B]
    ) -> Runnable[Input, Result[B, T]]: ...
    # fmt: on
    def and_then(self, step: Any) -> Runnable[Input, Any]:
        """Give a `Success`'s value to `step`, and pass a `Failure` by. A plain output is a success.

        >>> from lcel import RunnableLambda
        >>> RunnableLambda(int).as_result(ValueError).and_then(abs).invoke("-7")
        <Success: 7>
        """
        return self | fluent.results.RunnableAndThen(step=step)

    # No annotation can take a member out of a union: only the plugin knows what errors are left.
    # fmt: off
    @overload
    def recover(
        self: Runnable[Input, Result[A, Any]], error: Classes[T], step: Step[T, Result[B, Any]]
    ) -> Runnable[Input, Success[A | B] | Failure[Any]]: ...
    @overload
    def recover(
        self: Runnable[Input, Result[A, Any]], error: Classes[T], step: Step[T, B]
    ) -> Runnable[Input, Success[A | B] | Failure[Any]]: ...
    # fmt: on
    def recover(self, error: Classes[Any], step: Any) -> Runnable[Input, Any]:
        """Give `step` a `Failure`'s error, if it is of the class `error`, or of one of them."""
        errors = error if isinstance(error, tuple) else (error,)
        return self | fluent.results.RunnableRecover(errors=errors, step=step)

    def unwrap_result(self: Runnable[Input, Result[T, BaseException]]) -> Runnable[Input, T]:
        """Undo `as_result`: give a `Success`'s value, and raise a `Failure`'s own exception."""
        return self | fluent.results.RunnableUnwrap()

    # Observing. The work is done in `lcel.observe`.

    def with_listeners(
        self,
        *,
        on_start: Listener[object] = None,
        on_end: Listener[object] = None,
        on_error: Listener[object] = None,
    ) -> Runnable[Input, Output]:
        """This step, with functions to call on its own `Run`. Each may also take `config`.

        They are called inline. An error in one is logged, and the run goes on.
        """
        return fluent.observe.listeners.listened_to(self, on_start, on_end, on_error)

    def with_alisteners(
        self,
        *,
        on_start: Listener[Awaitable[object]] = None,
        on_end: Listener[Awaitable[object]] = None,
        on_error: Listener[Awaitable[object]] = None,
    ) -> Runnable[Input, Output]:
        """`with_listeners` for async functions. The run waits for each, in sync calls too."""
        return fluent.observe.listeners.listened_to(self, on_start, on_end, on_error)

    # fmt: off
    def astream_events(
        self, input: Input, config: RunnableConfig | None = None, *, version: Literal["v2"] = "v2",
        include_names: Names = None, include_types: Names = None, include_tags: Names = None,
        exclude_names: Names = None, exclude_types: Names = None, exclude_tags: Names = None,
        **kwargs: Any,
    ) -> AsyncGenerator[fluent.observe.schema.StreamEvent]:
        """Stream the step, and yield an event as each run in it starts, streams and ends.

        A run is reported if it matches any `include_*` that is given, and no `exclude_*`.
        A slow reader holds the step back, and one who leaves cancels it.
        """
        wanted = fluent.observe.streamer.Filter(
            include_names=include_names, include_types=include_types, include_tags=include_tags,
            exclude_names=exclude_names, exclude_types=exclude_types, exclude_tags=exclude_tags,
        )
        events = fluent.observe.events.Events(input, version, wanted)
        return events.read(self, input, config, kwargs)

    @overload
    def astream_log(
        self, input: Input, config: RunnableConfig | None = None, *, diff: Literal[False],
        **kwargs: Any,
    ) -> AsyncGenerator[fluent.observe.RunLog]: ...
    @overload
    def astream_log(
        self, input: Input, config: RunnableConfig | None = None, *, diff: bool = True,
        **kwargs: Any,
    ) -> AsyncGenerator[fluent.observe.RunLogPatch]: ...
    def astream_log(
        self, input: Input, config: RunnableConfig | None = None, *, diff: bool = True,
        with_streamed_output_list: bool = True,
        include_names: Names = None, include_types: Names = None, include_tags: Names = None,
        exclude_names: Names = None, exclude_types: Names = None, exclude_tags: Names = None,
        **kwargs: Any,
    ) -> AsyncGenerator[fluent.observe.RunLogPatch]:
        """Stream the step, and yield JSON Patches of its state, or without `diff` each state.

        It takes the filters of `astream_events`, which choose the entries of `state["logs"]`.
        """
        wanted = fluent.observe.streamer.Filter(
            include_names=include_names, include_types=include_types, include_tags=include_tags,
            exclude_names=exclude_names, exclude_types=exclude_types, exclude_tags=exclude_tags,
        )
        log = fluent.observe.log
        streamer = log.Patches(self.get_name(), with_streamed_output_list, wanted)
        patches = streamer.read(self, input, config, kwargs)
        return patches if diff else log.totals(patches)
    # fmt: on

    # Describing, which `lcel.describe` does. A `config` chooses among configurable steps.

    def get_name(self, suffix: str | None = None, *, name: str | None = None) -> str:
        """The name that this step goes by in runs and drawings."""
        name = name or self.name or self._default_name()
        if not suffix:
            return name
        return name + suffix.title() if name[0].isupper() else f"{name}_{suffix.lower()}"

    def _default_name(self) -> str:
        return type(self).__name__

    @property
    def InputType(self) -> Any:
        """The annotation of what this step takes, or `Any`."""
        return fluent.describe.types.input_type(self)

    @property
    def OutputType(self) -> Any:
        """The annotation of what this step gives, or `Any`."""
        return fluent.describe.types.output_type(self)

    @property
    def config_specs(self) -> list[fluent.configurable.ConfigurableFieldSpec]:
        """The keys that this step, and those inside it, read from `config["configurable"]`."""
        return fluent.describe.specs.config_specs(self)

    # Schemas, which need the `pydantic` extra.

    @property
    def input_schema(self) -> type[BaseModel]:
        return self.get_input_schema()

    @property
    def output_schema(self) -> type[BaseModel]:
        return self.get_output_schema()

    def get_input_schema(self, config: RunnableConfig | None = None) -> type[BaseModel]:
        """A pydantic model of the input: `InputType`, with the keys that the step reads."""
        return fluent.describe.schemas.input_model(self, config)

    def get_output_schema(self, config: RunnableConfig | None = None) -> type[BaseModel]:
        """A pydantic model of the output: `OutputType`, with the keys that the step makes."""
        return fluent.describe.schemas.output_model(self, config)

    def config_schema(self, *, include: Sequence[str] | None = None) -> type[BaseModel]:
        """A pydantic model of the config: `config_specs`, and the standard keys in `include`."""
        return fluent.describe.schemas.config_model(self, include or ())

    def get_input_jsonschema(self, config: RunnableConfig | None = None) -> dict[str, Any]:
        return fluent.describe.schemas.json_schema(self.get_input_schema(config))

    def get_output_jsonschema(self, config: RunnableConfig | None = None) -> dict[str, Any]:
        return fluent.describe.schemas.json_schema(self.get_output_schema(config))

    def get_config_jsonschema(self, *, include: Sequence[str] | None = None) -> dict[str, Any]:
        return fluent.describe.schemas.json_schema(self.config_schema(include=include))

    # Drawings.

    def get_graph(self, config: RunnableConfig | None = None) -> fluent.describe.Graph:
        """The steps as nodes and edges, which can be drawn as Mermaid, ASCII art or a PNG."""
        return fluent.describe.sketch.graph_of(self, config)

    def _repr_mimebundle_(self, **options: object) -> dict[str, object]:
        """In a notebook, a step shows as its picture."""
        return self.get_graph()._repr_mimebundle_()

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
        scope = resolve_config(config, current_scope())
        return reported(step, self.get_name(), RunKind(run_type)), scope

    def _batches(self, config: Configs, kwargs: Keywords, return_exceptions: bool) -> Batches:
        # An override of `batch` may have called us, so this must be a plain fan-out.
        step = adapted(self, overridden(type(self), Runnable) - {"batch", "abatch"})
        on_executor = partial(fluent.remote.on_executor, self, local=step)
        return Batches(step, on_executor, current_scope(), config, kwargs, return_exceptions)


def is_runnable(value: object) -> TypeGuard[Runnable]:
    """Whether `value` is a Runnable, lcel's or LangChain's. Only public methods are common."""
    return isinstance(value, (Runnable, runnable_bases()))
