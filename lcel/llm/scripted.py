"""A chat model for tests, which needs no server."""

from __future__ import annotations

import re
import reprlib
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from threading import Lock
from typing import Any, Final, TypeAlias
from uuid import uuid4

from lcel.concurrency.offload import in_thread
from lcel.core.compiled import SerializableStep
from lcel.llm.chat_model import ChatModel, ModelInput
from lcel.llm.chunks import AIMessageChunk, whole
from lcel.llm.conversions import get_buffer_string
from lcel.llm.messages import AIMessage, AnyMessage, UsageMetadata, is_our
from lcel.llm.model_runs import Chat, answering
from lcel.runtime.operations import Keywords, Operations

Reply: TypeAlias = str | AIMessage | Exception
Replier: TypeAlias = Callable[[list[AnyMessage]], Reply]

_taking_a_turn: Final = Lock()


class ScriptedChatModel(ChatModel, SerializableStep[ModelInput, AIMessage]):
    """A model that gives `replies` in turn, or what a function makes of each chat.

    A reply is text, an `AIMessage`, or an exception to raise. A stream gives it word by word, and
    its usage counts words.

    >>> model = ScriptedChatModel(["Good day"])
    >>> [chunk.text for chunk in model.stream("Hi")]
    ['Good ', 'day']
    >>> model.requests
    [{'messages': [HumanMessage(content='Hi')]}]
    """

    replies: Sequence[Reply] | Replier
    _script: _Script
    _run_kind = None  # `answering` reports its runs.

    def __init__(self, replies: Sequence[Reply] | Replier, *, name: str | None = None) -> None:
        if not callable(replies):
            if isinstance(replies, str) or not isinstance(replies, Sequence):
                raise TypeError(
                    f"Got {reprlib.repr(replies)} as a script. Pass a list of replies, or a "
                    "function from the messages to one."
                )
            replies = tuple(map(_checked, replies))
        self._freeze(replies=replies, name=name, _script=_Script(replies))

    @property
    def requests(self) -> list[dict[str, Any]]:
        """Each call so far: its `messages`, and its keywords, such as `tools`."""
        return list(self._script.requests)

    def _build(self) -> Operations:
        return answering(self._script, self.get_name(), dict, streaming=False)


class _Script:
    provider = "scripted"

    def __init__(self, replies: Sequence[Reply] | Replier) -> None:
        self._replies = replies
        self.requests: list[dict[str, Any]] = []

    def reply(self, chat: Chat, settings: Keywords) -> AIMessage:
        messages: list[Any] = list(chat)
        with _taking_a_turn:
            turn = len(self.requests)
            self.requests.append({"messages": list(chat), **settings})
        if callable(self._replies):
            given = _checked(self._replies(messages))
        elif turn < len(self._replies):
            given = self._replies[turn]
        else:
            raise LookupError(
                f"The script has {len(self._replies)} replies, but this is call {turn + 1}. "
                "Add a reply, or pass a function that always has one."
            )
        if isinstance(given, Exception):
            raise given
        return _completed(AIMessage(given) if isinstance(given, str) else whole(given), chat)

    async def areply(self, chat: Chat, settings: Keywords) -> AIMessage:
        if callable(self._replies):  # It may block.
            return await in_thread(self.reply, chat, settings)
        return self.reply(chat, settings)

    def chunks(self, chat: Chat, settings: Keywords) -> Iterator[AIMessageChunk]:
        yield from _in_pieces(self.reply(chat, settings))

    async def achunks(self, chat: Chat, settings: Keywords) -> AsyncIterator[AIMessageChunk]:
        import asyncio

        for chunk in _in_pieces(await self.areply(chat, settings)):
            await asyncio.sleep(0)  # As with a server, other tasks run between tokens.
            yield chunk


def _checked(reply: Reply) -> Reply:
    if isinstance(reply, str | Exception) or is_our(reply, AIMessage):
        return reply
    raise TypeError(
        f"Got {reprlib.repr(reply)} as a reply. Pass text, one of lcel's AIMessages or an "
        "exception. For structured output, pass its JSON as text."
    )


def _completed(reply: AIMessage, chat: Chat) -> AIMessage:
    """With what a server would add, wherever the script leaves that out."""
    # Words, less the one that names the speaker of each message.
    asked, said = (len(get_buffer_string(each).split()) - len(each) for each in (chat, [reply]))
    usage = UsageMetadata(input_tokens=asked, output_tokens=said, total_tokens=asked + said)
    calls = [{**call, "id": call["id"] or f"call_{uuid4().hex}"} for call in reply.tool_calls]
    about = {"model_name": "scripted", "finish_reason": "tool_calls" if calls else "stop"}
    return reply.model_copy(
        update={
            "id": reply.id or str(uuid4()),
            "tool_calls": calls,
            "usage_metadata": reply.usage_metadata or usage,
            "response_metadata": about | reply.response_metadata,
        }
    )


def _in_pieces(reply: AIMessage) -> Iterator[AIMessageChunk]:
    """Its words. The last one brings all the other fields."""
    fields = reply._arguments()
    content = fields.pop("content")
    words = re.split(r"(?<=\s)(?=\S)", content) if isinstance(content, str) else [content]
    for word in words[:-1]:
        yield AIMessageChunk(word, id=reply.id)
    yield AIMessageChunk(words[-1], **fields)
