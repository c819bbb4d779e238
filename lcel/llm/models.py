"""A chat model behind any server that speaks OpenAI's chat completions API."""

from __future__ import annotations

import os
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar, cast, overload

from lcel.base.config import RunnableConfig
from lcel.core.compiled import SerializableStep
from lcel.core.runnable import Runnable
from lcel.core.shapes import FrozenDict, shape
from lcel.llm import requests
from lcel.llm.chunks import AIMessageChunk
from lcel.llm.conversions import MessageLike
from lcel.llm.messages import AIMessage
from lcel.llm.model_runs import answering
from lcel.llm.parsers import JsonOutputParser, PydanticOutputParser
from lcel.llm.prompt_values import PromptValue
from lcel.runtime.operations import Keywords, Operations

T = TypeVar("T")

ModelInput: TypeAlias = PromptValue | str | Sequence[MessageLike]

_SENT = (
    *("model", "temperature", "top_p", "seed", "stop", "extra_body"),
    *("max_tokens", "max_completion_tokens"),
)


class ChatModel(Runnable[ModelInput, AIMessage]):
    """The type of a step whose chunks can be added up."""

    if TYPE_CHECKING:

        def stream(
            self, input: ModelInput, config: RunnableConfig | None = None, **kwargs: Any
        ) -> Iterator[AIMessageChunk]: ...
        def astream(
            self, input: ModelInput, config: RunnableConfig | None = None, **kwargs: Any
        ) -> AsyncIterator[AIMessageChunk]: ...


class ChatOpenAI(ChatModel, SerializableStep[ModelInput, AIMessage]):
    """A model, called through the `openai` SDK. Its errors are the SDK's own.

    `api_key` defaults to `OPENAI_API_KEY`, and `base_url` to `OPENAI_API_BASE` or else
    `OPENAI_BASE_URL`. A server of your own needs no key. `model_kwargs`, and the keywords of a
    call, go to the SDK as they are.
    With `streaming`, handlers hear each token even under `invoke`.
    """

    model: str
    base_url: str | None
    api_key: object
    temperature: float | None
    top_p: float | None
    max_tokens: int | None
    max_completion_tokens: int | None
    seed: int | None
    stop: str | Sequence[str] | None
    timeout: float | None
    max_retries: int
    streaming: bool
    stream_usage: bool
    model_kwargs: Mapping[str, Any]
    extra_body: Mapping[str, Any] | None
    _run_kind = None  # `answering` reports its runs.

    def __init__(
        self,
        *,
        model: str,
        base_url: str | None = None,
        api_key: object = None,
        temperature: float | None = None,
        top_p: float | None = None,
        max_tokens: int | None = None,
        max_completion_tokens: int | None = None,
        seed: int | None = None,
        stop: str | Sequence[str] | None = None,
        timeout: float | None = None,
        max_retries: int = 2,
        streaming: bool = False,
        stream_usage: bool = True,
        model_kwargs: Mapping[str, Any] | None = None,
        extra_body: Mapping[str, Any] | None = None,
        name: str | None = None,
    ) -> None:
        from lcel.llm.server import Key  # This loads the SDK.

        base_url = base_url or os.environ.get("OPENAI_API_BASE") or None
        self._freeze(
            model=model,
            base_url=base_url,
            api_key=Key.of(api_key, base_url),
            temperature=temperature,
            top_p=top_p,
            max_tokens=max_tokens,
            max_completion_tokens=max_completion_tokens,
            seed=seed,
            stop=stop,
            timeout=timeout,
            max_retries=max_retries,
            streaming=streaming,
            stream_usage=stream_usage,
            model_kwargs=FrozenDict(model_kwargs or {}),
            extra_body=extra_body and FrozenDict(extra_body),
            name=name,
        )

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
        return cast(
            "ChatModel", self.bind(**requests.offering(tools, tool_choice, strict), **kwargs)
        )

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

    def _settings(self, kwargs: Keywords) -> dict[str, Any]:
        given = {key: value for key, value in shape(self).items() if key in _SENT}
        settings = {**given, **self.model_kwargs, **kwargs}
        return {key: value for key, value in settings.items() if value is not None}

    def _build(self) -> Operations:
        from lcel.llm.server import Server

        server = Server(
            self.api_key, self.base_url, self.timeout, self.max_retries, self.stream_usage
        )
        return answering(server, self.get_name(), self._settings, self.streaming)
