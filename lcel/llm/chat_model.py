"""What every chat model can do, also behind a retry, a fallback or any other wrapper."""

from __future__ import annotations

from collections.abc import AsyncGenerator, Awaitable, Callable, Generator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, TypeVar, Unpack, overload

from lcel.base.config import RunnableConfig
from lcel.combinators.configurable import AnyConfigurableField, ConfigurableField
from lcel.combinators.rate_limit import RateLimit
from lcel.combinators.recovery import ExponentialJitterParams, RetryOn, RunnableWithFallbacks
from lcel.core.aliases import Invocable
from lcel.core.runnable import Errors, Listener, Runnable
from lcel.core.serializable import RunnableSerializable
from lcel.llm import requests
from lcel.llm.chunks import AIMessageChunk
from lcel.llm.conversions import MessageLike
from lcel.llm.messages import AIMessage
from lcel.llm.parsers import JsonOutputParser, PydanticOutputParser
from lcel.llm.prompt_values import PromptValue

T = TypeVar("T")

ModelInput: TypeAlias = PromptValue | str | Sequence[MessageLike]


class _AnyModel(Protocol):
    """A chat model from lcel or from another library."""

    @property
    def bind_tools(self) -> Callable[..., object]: ...


class ChatModel(RunnableSerializable[ModelInput, AIMessage]):
    """The type of a chat model, bare or wrapped.

    It is for annotations. A wrapper only lends a model's methods, so `isinstance` does not see it.
    """

    def bind_tools(
        self,
        tools: Sequence[object],
        *,
        tool_choice: object = None,
        strict: bool | None = None,
        **kwargs: Any,
    ) -> ChatModel:
        """This model, told about `tools`: tools, functions, pydantic models or JSON Schemas.

        `tool_choice` is "auto", "none", "required", or the name of the tool that it must call.
        With `strict`, a server that is able to makes the arguments fit their schema.
        """
        return self.bind(**requests.offering(tools, tool_choice, strict), **kwargs)

    @overload
    def with_structured_output(self, schema: type[T]) -> Runnable[ModelInput, T]: ...
    @overload
    def with_structured_output(self, schema: Mapping[str, Any]) -> Runnable[ModelInput, Any]: ...
    def with_structured_output(self, schema: Any) -> Runnable[ModelInput, Any]:
        """Ask for JSON that fits a pydantic model, a `TypedDict` or a JSON Schema, and parse it."""
        asking = self.bind(response_format=requests.response_format(schema))
        if isinstance(schema, Mapping):
            return asking | JsonOutputParser()
        return asking | PydanticOutputParser(pydantic_object=schema)

    # These are the methods of any step, with what more is known of their results.

    # fmt: off
    if TYPE_CHECKING:
        def stream(
            self, input: ModelInput, config: RunnableConfig | None = None, **kwargs: Any
        ) -> Generator[AIMessageChunk]: ...
        def astream(
            self, input: ModelInput, config: RunnableConfig | None = None, **kwargs: Any
        ) -> AsyncGenerator[AIMessageChunk]: ...

        def bind(self, **kwargs: Any) -> ChatModel: ...
        def with_config(
            self, config: RunnableConfig | None = None, **kwargs: Unpack[RunnableConfig]
        ) -> ChatModel: ...
        def with_types(
            self, *, input_type: object = None, output_type: object = None
        ) -> ChatModel: ...
        def with_timeout(self, seconds: float) -> ChatModel: ...
        def with_rate_limit(self, per_second: float | RateLimit) -> ChatModel: ...
        def with_retry(
            self, *, retry_if_exception_type: RetryOn = (Exception,),
            wait_exponential_jitter: bool = True,
            exponential_jitter_params: ExponentialJitterParams | None = None,
            stop_after_attempt: int = 3,
            retry_if_result: Callable[[AIMessage], object] | None = None,
            exception_key: str | None = None,
        ) -> ChatModel: ...
        def with_listeners(
            self, *, on_start: Listener[object] = None, on_end: Listener[object] = None,
            on_error: Listener[object] = None,
        ) -> ChatModel: ...
        def with_alisteners(
            self, *, on_start: Listener[Awaitable[object]] = None,
            on_end: Listener[Awaitable[object]] = None,
            on_error: Listener[Awaitable[object]] = None,
        ) -> ChatModel: ...
        def configurable_fields(self, **kwargs: AnyConfigurableField) -> ChatModel: ...
        def configurable_alternatives(
            self, which: ConfigurableField, *, default_key: str = "default",
            prefix_keys: bool = False,
            **kwargs: Invocable[ModelInput, AIMessage]
            | Callable[[], Invocable[ModelInput, AIMessage]],
        ) -> ChatModel: ...

        # `bind_tools` goes to every fallback, so it is kept only if they are all models.
        @overload
        def with_fallbacks(
            self, fallbacks: Sequence[_AnyModel], *, exceptions_to_handle: Errors = (Exception,),
            exception_key: str | None = None,
            fallback_if_result: Callable[[AIMessage], object] | None = None,
        ) -> ModelWithFallbacks: ...
        @overload
        def with_fallbacks(
            self, fallbacks: Sequence[Invocable[ModelInput, T]], *,
            exceptions_to_handle: Errors = (Exception,), exception_key: str | None = None,
            fallback_if_result: Callable[[AIMessage | T], object] | None = None,
        ) -> RunnableWithFallbacks[ModelInput, AIMessage | T]: ...
        def with_fallbacks(self, fallbacks: Any, **options: Any) -> Any: ...
    # fmt: on


if TYPE_CHECKING:

    class ModelWithFallbacks(ChatModel, RunnableWithFallbacks[ModelInput, AIMessage]): ...
