"""A model as a step, and what handlers hear of it."""

from __future__ import annotations

from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from typing import Any, Protocol

from lcel.base.callbacks import as_manager, distinct, having
from lcel.base.chunks import agather, gather
from lcel.base.config import Scope
from lcel.base.interop import export_value
from lcel.base.secrets import without_secrets
from lcel.combinators.sequence import piped
from lcel.concurrency.streams import closed
from lcel.llm import foreign
from lcel.llm.chunks import AIMessageChunk, whole
from lcel.llm.conversions import as_messages, get_buffer_string
from lcel.llm.messages import AIMessage, BaseMessage
from lcel.llm.outputs import ChatGeneration, LLMResult
from lcel.runtime.dispatch import CallbackEvent, RunKind
from lcel.runtime.operations import Keywords, Operations, Value, ainvoking, chunk_by_chunk, invoking
from lcel.runtime.redirects import redirected
from lcel.runtime.runs import reported

Chat = Sequence[BaseMessage]


class Source(Protocol):
    """Where replies come from, whole or in chunks."""

    provider: str

    def reply(self, chat: Chat, settings: Keywords, /) -> AIMessage: ...
    def areply(self, chat: Chat, settings: Keywords, /) -> Awaitable[AIMessage]: ...
    def chunks(self, chat: Chat, settings: Keywords, /) -> Iterator[AIMessageChunk]: ...
    def achunks(self, chat: Chat, settings: Keywords, /) -> AsyncIterator[AIMessageChunk]: ...


def answering(
    source: Source,
    name: str,
    settings_for: Callable[[Keywords], Keywords],
    streaming: bool,
) -> Operations:
    """The operations of a model. If a handler wants tokens, even `invoke` asks for a stream."""

    def invoke(value: Value, scope: Scope, settings: Keywords) -> Value:
        return source.reply(_chat(value), settings)

    def ainvoke(value: Value, scope: Scope, settings: Keywords) -> Awaitable[Value]:
        return source.areply(_chat(value), settings)

    def transform(chunks: Iterator[Value], scope: Scope, settings: Keywords) -> Iterator[Value]:
        yield from source.chunks(_chat(gather(chunks)), settings)

    async def atransform(
        chunks: AsyncIterator[Value], scope: Scope, settings: Keywords
    ) -> AsyncIterator[Value]:
        async with closed(source.achunks(_chat(await agather(chunks)), settings)) as stream:
            async for chunk in stream:
                yield chunk

    model = Operations(invoke, ainvoke, transform, atransform, needs_whole_input=True)

    def redirect(scope: Scope, kwargs: Keywords) -> tuple[Operations, Scope, Keywords]:
        # It is reported here, for each call, because handlers are told that call's settings.
        step = model
        settings = settings_for(kwargs)
        manager = as_manager(scope.get("callbacks"))
        if listening := distinct([*manager.handlers, *foreign.ambient_handlers()]):
            step = reported(step, name, _ModelRun(settings))
            handlers = tuple(map(foreign.for_model_run, listening))
            about = {
                **manager.metadata,
                "ls_provider": source.provider,
                "ls_model_name": settings.get("model", source.provider),
            }
            scope = {**scope, "callbacks": manager._replace(handlers=handlers, metadata=about)}
        if streaming or having("tap_output_aiter", manager.handlers):
            step = _always_streaming(step)
        if manager.foreign:  # A step of LangChain's is waiting for the reply, and needs its class.
            step = piped([step, chunk_by_chunk(export_value)])
        return step, scope, settings

    return redirected(redirect, [model])


def _chat(value: object) -> Chat:
    if isinstance(value, dict) and not hasattr(value, "content"):
        raise TypeError(
            f"A model takes a prompt, text or a list of messages, but got a dict of {list(value)}. "
            "Is the prompt missing from the pipe?"
        )
    return as_messages(value)


def _always_streaming(step: Operations) -> Operations:
    invoke = invoking(step.transform)
    ainvoke = ainvoking(step.atransform)

    async def awhole(value: Value, scope: Scope, settings: Keywords) -> Value:
        return whole(await ainvoke(value, scope, settings))

    return step._replace(invoke=lambda *call: whole(invoke(*call)), ainvoke=awhole)


class _ModelRun(RunKind):
    def __init__(self, settings: Keywords) -> None:
        self._keywords: dict[str, Any] = {"invocation_params": without_secrets(settings)}

    def start(self, name: str, value: Value) -> CallbackEvent:
        chat = list(_chat(value))
        model = {"name": name}
        as_text = CallbackEvent("on_llm_start", (model, [get_buffer_string(chat)]), self._keywords)
        return CallbackEvent("on_chat_model_start", (model, [chat]), self._keywords, as_text)

    def chunk(self, chunk: Value) -> CallbackEvent:
        return CallbackEvent(
            "on_llm_new_token", (chunk.text,), {"chunk": ChatGeneration(chunk.text, chunk)}
        )

    def end(self, output: Value) -> CallbackEvent:
        reply = whole(output or AIMessage(""))  # A stream may be closed before its first chunk.
        return CallbackEvent("on_llm_end", (LLMResult([[ChatGeneration(reply.text, reply)]]),))

    def error(self, error: BaseException) -> CallbackEvent:
        return CallbackEvent("on_llm_error", (error,))
