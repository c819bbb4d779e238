"""Talking to a server through the `openai` SDK: connections, the key, and reading replies."""

from __future__ import annotations

import asyncio
import atexit
import json
import os
import reprlib
from collections.abc import AsyncGenerator, AsyncIterator, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Any, Final

from lcel.base.extras import extra
from lcel.llm.chunks import AIMessageChunk, read_calls
from lcel.llm.conversions import convert_to_openai_messages
from lcel.llm.messages import AIMessage
from lcel.llm.model_runs import Chat
from lcel.llm.openai_forms import extras_of, from_openai_call
from lcel.runtime.operations import Keywords

with extra("openai"):
    import openai

_SEVERAL: Final = "The server gave several replies to one input. Leave n at 1."
_NO_KEY: Final = "no-key"  # The SDK insists on one, even for a server that does not.


class Key:
    """An API key that does not show."""

    __slots__ = ("_text",)

    def __init__(self, text: str) -> None:
        self._text = text

    @classmethod
    def of(cls, given: Any, base_url: str | None) -> Key:
        """From text, from a secret such as pydantic's `SecretStr`, or from the environment."""
        text = given.get_secret_value() if hasattr(given, "get_secret_value") else given
        if not isinstance(text, str | None):
            raise TypeError(
                f"Got a {type(text).__name__} as api_key. Pass the key itself, as text."
            )
        text = text or os.environ.get("OPENAI_API_KEY")
        if not text and not (base_url or os.environ.get("OPENAI_BASE_URL")):
            raise ValueError(
                "ChatOpenAI has no key. Pass api_key= or set OPENAI_API_KEY; "
                "or for a server of your own, pass base_url=."
            )
        text = str(text or _NO_KEY).strip()
        if not (text.isascii() and text.isprintable()):  # The SDK's error would quote it.
            raise ValueError("The API key has a line break or a non-ASCII character in it.")
        return cls(text)

    def get_secret_value(self) -> str:
        return self._text

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Key) and other._text == self._text

    def __hash__(self) -> int:
        return hash(self._text)

    def __repr__(self) -> str:
        return "'***'"


class Server:
    """Closing a stream closes its HTTP response."""

    def __init__(
        self, key: Any, base_url: str | None, timeout: float | None, retries: int, usage: bool
    ) -> None:
        self._key: str = key.get_secret_value()
        self._options: dict[str, Any] = {"base_url": base_url, "max_retries": retries}
        self._options |= {} if timeout is None else {"timeout": timeout}
        self._streamed: dict[str, Any] = {"stream": True}
        self._streamed |= {"stream_options": {"include_usage": True}} if usage else {}

    def reply(self, chat: Chat, settings: Keywords) -> AIMessage:
        with self._key_hidden():
            return _message(self._send(chat, settings))

    async def areply(self, chat: Chat, settings: Keywords) -> AIMessage:
        with self._key_hidden():
            return _message(await self._asend(chat, settings))

    def chunks(self, chat: Chat, settings: Keywords) -> Iterator[AIMessageChunk]:
        with self._key_hidden(), self._send(chat, {**self._streamed, **settings}) as events:
            reply = _Streamed(events.response.request)
            for event in events:
                yield from reply.add(event)
            yield from reply.finish()

    async def achunks(self, chat: Chat, settings: Keywords) -> AsyncIterator[AIMessageChunk]:
        with self._key_hidden():
            async with await self._asend(chat, {**self._streamed, **settings}) as events:
                reply = _Streamed(events.response.request)
                async for event in events:
                    for chunk in reply.add(event):
                        yield chunk
                for chunk in reply.finish():
                    yield chunk

    def _send(self, chat: Chat, settings: Keywords) -> Any:
        client = openai.OpenAI(api_key=self._key, http_client=_pool(os.getpid()), **self._options)
        return client.chat.completions.create(**_body(chat, settings))

    async def _asend(self, chat: Chat, settings: Keywords) -> Any:
        client = openai.AsyncOpenAI(api_key=self._key, http_client=await _apool(), **self._options)
        return await client.chat.completions.create(**_body(chat, settings))

    @contextmanager
    def _key_hidden(self) -> Iterator[None]:
        """Some servers quote a key that they refuse."""
        try:
            yield
        except openai.APIError as error:
            if self._key in error.message and len(self._key) > len(_NO_KEY):
                error.message = error.message.replace(self._key, "***")
                error.args = (error.message,)
                error.body = json.loads(json.dumps(error.body).replace(self._key, "***"))
            raise


def _body(chat: Chat, settings: Keywords) -> dict[str, Any]:
    if not settings.get("tools"):  # Servers refuse these without tools.
        options = ("tool_choice", "parallel_tool_calls")
        settings = {key: value for key, value in settings.items() if key not in options}
    return {"messages": convert_to_openai_messages(chat), **settings}


# Connections. All models share them, since a configurable model is built anew for each call.


@cache
def _pool(process: int) -> openai.DefaultHttpxClient:
    """Each `process` has its own, or a forked one would write to its parent's sockets."""
    pool = openai.DefaultHttpxClient()
    atexit.register(pool.close)
    return pool


_apools: Final[dict[asyncio.AbstractEventLoop, tuple[Any, object]]] = {}


async def _apool() -> Any:
    """Each event loop has its own. A generator holds it, as a loop closes those when it ends."""
    loop = asyncio.get_running_loop()

    async def holding() -> AsyncGenerator[Any]:
        async with openai.DefaultAsyncHttpxClient() as pool:
            try:
                yield pool
            finally:
                del _apools[loop]

    if loop not in _apools:
        _apools[loop] = await anext(holder := holding()), holder
    return _apools[loop][0]


# Reading replies.


def _message(completion: Any) -> AIMessage:
    reply = completion.to_dict(warnings=False) if hasattr(completion, "to_dict") else completion
    match reply:
        case {"choices": [{"message": dict(said)}]}:
            about, pieces = _about(reply), map(from_openai_call, said.get("tool_calls") or ())
            calls = read_calls(pieces, about["response_metadata"])
            return AIMessage(**_said(said), **calls, **about, id=reply.get("id"))
        case {"choices": [_, _, *_]}:
            raise ValueError(_SEVERAL)
    raise ValueError(
        f"The server's answer has no reply in it: {reprlib.repr(reply)}. "
        "Is base_url that of a chat completions API? It usually ends in /v1."
    )


def _said(message: Mapping[str, Any]) -> dict[str, Any]:
    known = ("role", "content", "tool_calls")
    others = {key: value for key, value in message.items() if value and key not in known}
    others |= extras_of(message.get("tool_calls") or ())
    return {"content": message.get("content") or "", "additional_kwargs": others}


def _about(reply: Mapping[str, Any]) -> dict[str, Any]:
    choice, usage = reply["choices"][0], reply.get("usage") or {}
    about = {
        "id": reply.get("id"),
        "model_name": reply.get("model"),
        "finish_reason": choice.get("finish_reason"),
        "logprobs": choice.get("logprobs"),
        "token_usage": usage,
    }
    read, written = usage.get("prompt_tokens") or 0, usage.get("completion_tokens") or 0
    tokens = {"input_tokens": read, "output_tokens": written, "total_tokens": read + written}
    return {
        "response_metadata": {key: value for key, value in about.items() if value},
        "usage_metadata": usage and tokens,
    }


class _Streamed:
    """The chunks of one reply. The last has the finish reason and the usage, once each."""

    def __init__(self, request: Any) -> None:
        self._request = request
        self._reply: dict[str, Any] = {}
        self._logprobs: dict[str, list[Any]] = {}

    def add(self, event: Any) -> Iterator[AIMessageChunk]:
        fields = event.to_dict(warnings=False)
        choices = fields.pop("choices", None) or [{}]
        self._reply |= {key: value for key, value in fields.items() if value}
        if any(choice.get("index") for choice in choices):
            raise ValueError(_SEVERAL)
        for kind, tokens in (choices[0].get("logprobs") or {}).items():
            self._logprobs.setdefault(kind, []).extend(tokens or ())
        if choices[0].get("finish_reason"):
            self._reply["choices"] = [{**choices[0], "logprobs": self._logprobs}]
        delta = choices[0].get("delta") or {}
        calls, said = [*map(from_openai_call, delta.get("tool_calls") or ())], _said(delta)
        if calls or any(said.values()):  # Until something is said, a retry can still step in.
            yield AIMessageChunk(**said, tool_call_chunks=calls, id=self._reply.get("id"))

    def finish(self) -> Iterator[AIMessageChunk]:
        if "choices" not in self._reply:
            cut = "The stream ended before the reply did: the server gave no finish_reason."
            raise openai.APIConnectionError(message=cut, request=self._request)
        yield AIMessageChunk("", **_about(self._reply), id=self._reply.get("id"))
