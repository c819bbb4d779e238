"""Talking to a server through the `openai` SDK: the key, requests and connections."""

from __future__ import annotations

import asyncio
import atexit
import json
import os
import socket
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from typing import Any, Final
from urllib.parse import parse_qsl

from lcel.base.extras import extra
from lcel.concurrency.cancel import current_token, on_cancel, stop_if_cancelled
from lcel.llm.chunks import AIMessageChunk
from lcel.llm.messages import AIMessage
from lcel.llm.model_runs import Chat
from lcel.llm.replies import Streamed, message_in
from lcel.llm.requests import body, limit_in
from lcel.runtime.operations import Keywords

with extra("openai"):
    import openai

_NO_KEY: Final = "no-key"  # The SDK insists on one, even for a server that does not.


class ApiKey:
    """An API key that does not show."""

    __slots__ = ("_text",)

    def __init__(self, text: str) -> None:
        self._text = text

    @classmethod
    def of(cls, given: Any, base_url: str | None) -> ApiKey:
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
        return isinstance(other, ApiKey) and other._text == self._text

    def __hash__(self) -> int:
        return hash(self._text)

    def __repr__(self) -> str:
        return "'***'"


class Server:
    """The replies of one model on one server. Closing a stream closes its HTTP response."""

    provider = "openai"

    def __init__(
        self, key: Any, base_url: str | None, timeout: float | None, retries: int, usage: bool
    ) -> None:
        self._key: str = key.get_secret_value()
        self._options: dict[str, Any] = {"max_retries": retries, **_address(base_url)}
        organization = os.environ.get("OPENAI_ORG_ID") or os.environ.get("OPENAI_ORGANIZATION")
        self._options["organization"] = organization
        if timeout is not None:  # To the SDK, `None` means no timeout, and not its default one.
            self._options["timeout"] = timeout
        self._proxy = os.environ.get("OPENAI_PROXY") or None
        self._streamed: dict[str, Any] = {"stream": True}
        if usage:
            self._streamed["stream_options"] = {"include_usage": True}

    def reply(self, chat: Chat, settings: Keywords) -> AIMessage:
        with self._key_hidden():
            return message_in(self._send(chat, settings), limit_in(settings))

    async def areply(self, chat: Chat, settings: Keywords) -> AIMessage:
        with self._key_hidden():
            return message_in(await self._asend(chat, settings), limit_in(settings))

    def chunks(self, chat: Chat, settings: Keywords) -> Iterator[AIMessageChunk]:
        with self._key_hidden():
            response = self._send(chat, {**self._streamed, **settings})
            with response.parse() as events:
                reply = Streamed(response.http_request, limit_in(settings))
                for event in _while_wanted(events):
                    yield from reply.add(event)
                yield from reply.finish()

    async def achunks(self, chat: Chat, settings: Keywords) -> AsyncIterator[AIMessageChunk]:
        with self._key_hidden():
            response = await self._asend(chat, {**self._streamed, **settings})
            async with response.parse() as events:
                reply = Streamed(response.http_request, limit_in(settings))
                async for event in events:
                    for chunk in reply.add(event):
                        yield chunk
                for chunk in reply.finish():
                    yield chunk

    def _send(self, chat: Chat, settings: Keywords) -> Any:
        stop_if_cancelled()
        pool = _pool(os.getpid(), self._proxy)
        client = openai.OpenAI(api_key=self._key, http_client=pool, **self._options)
        return client.chat.completions.with_raw_response.create(**body(chat, settings))

    async def _asend(self, chat: Chat, settings: Keywords) -> Any:
        pool = await _apool(self._proxy)
        client = openai.AsyncOpenAI(api_key=self._key, http_client=pool, **self._options)
        return await client.chat.completions.with_raw_response.create(**body(chat, settings))

    @contextmanager
    def _key_hidden(self) -> Iterator[None]:
        """Take the key out of an error, since some servers quote a key that they refuse."""
        try:
            yield
        except openai.APIError as error:
            # A key as short as a stand-in, such as "x", would be found in any message.
            if self._key in error.message and len(self._key) > len(_NO_KEY):
                error.message = error.message.replace(self._key, "***")
                error.args = (error.message,)
                error.body = json.loads(json.dumps(error.body).replace(self._key, "***"))
            raise


def _address(base_url: str | None) -> dict[str, Any]:
    """The URL and its query, apart. The SDK would add a path to the end of `?api-version=1`."""
    url, _, query = (base_url or os.environ.get("OPENAI_BASE_URL", "")).partition("?")
    return {"base_url": url or None, "default_query": dict(parse_qsl(query, True))}


def _while_wanted(events: Any) -> Iterator[Any]:
    """The events, until the caller leaves. The rest would be paid for and read by nobody."""
    while True:
        try:
            with on_cancel(partial(_hang_up, events.response)):
                event = next(events, None)
        except Exception:
            if not current_token().is_cancelled:  # Or else it is the error of our own hanging up.
                raise
        stop_if_cancelled()
        if event is None:
            return
        yield event


def _hang_up(response: Any) -> None:
    """End a read that is waiting for a silent server. Closing the response would not."""
    stream = response.extensions.get("network_stream")
    # Once the response is closed, its connection may be serving another call.
    if stream is not None and not response.is_closed:
        with suppress(OSError):
            socket.socket.shutdown(stream.get_extra_info("socket"), socket.SHUT_RDWR)


# Connections. All models share them, since a configurable model is built anew for each call.


@cache
def _pool(process: int, proxy: str | None) -> openai.DefaultHttpxClient:
    """Each `process` has its own, or a forked one would write to its parent's sockets."""
    pool = openai.DefaultHttpxClient(proxy=proxy)
    atexit.register(pool.close)
    return pool


async def _apool(proxy: str | None) -> Any:
    """Each event loop has its own. A generator holds it, as a loop closes those when it ends.

    It is kept on the loop itself, so that it goes with a loop that is closed without that step.
    """
    kept = vars(asyncio.get_running_loop()).setdefault(__name__, {})

    async def holding() -> AsyncGenerator[Any]:
        async with openai.DefaultAsyncHttpxClient(proxy=proxy) as pool:
            try:
                yield pool
            finally:
                del kept[proxy]

    if proxy not in kept:
        holder = holding()
        kept[proxy] = await anext(holder), holder
    return kept[proxy][0]
