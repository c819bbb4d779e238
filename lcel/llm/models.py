"""A chat model behind any server that speaks OpenAI's chat completions API."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any

from lcel.core.compiled import SerializableStep
from lcel.core.shapes import FrozenDict, shape
from lcel.llm.chat_model import ChatModel, ModelInput
from lcel.llm.messages import AIMessage
from lcel.llm.model_runs import answering
from lcel.runtime.operations import Keywords, Operations

_SENT = (
    *("model", "temperature", "top_p", "seed", "stop", "extra_body"),
    *("max_tokens", "max_completion_tokens"),
)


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
        from lcel.llm.server import ApiKey  # This loads the SDK.

        base_url = base_url or os.environ.get("OPENAI_API_BASE") or None
        self._freeze(
            model=model,
            base_url=base_url,
            api_key=ApiKey.of(api_key, base_url),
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
