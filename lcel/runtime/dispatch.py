"""Telling handlers what happened."""

from __future__ import annotations

from collections.abc import Awaitable, Coroutine, Iterable, Mapping
from contextvars import Context
from inspect import isawaitable
from typing import Any, Final, TypeAlias

from returns.result import Failure, Success

from lcel.base.callbacks import Handler
from lcel.concurrency.offload import block_on
from lcel.concurrency.outcomes import Outcome, errors_of, logger, raise_first
from lcel.concurrency.tasks import to_its_end
from lcel.runtime.operations import NO_KEYWORDS, Keywords, Value


class CallbackEvent:
    """A call to make on each handler. If one raises `NotImplementedError`, it gets `instead`."""

    __slots__ = ("args", "instead", "kwargs", "method")

    def __init__(
        self,
        method: str,
        args: tuple[Value, ...],
        kwargs: Keywords = NO_KEYWORDS,
        instead: CallbackEvent | None = None,
    ) -> None:
        self.method: str = method
        self.args: tuple[Value, ...] = args
        self.kwargs: Keywords = kwargs
        self.instead: CallbackEvent | None = instead


class RunKind:
    """What handlers are told about a run. Models and tools override this to report as such."""

    def __init__(self, run_type: str | None = None) -> None:
        self._keywords = {"run_type": run_type}

    def start(self, name: str, value: Value) -> CallbackEvent:
        return CallbackEvent("on_chain_start", (None, value), self._keywords)

    def chunk(self, chunk: Value) -> CallbackEvent | None:
        return None

    def end(self, output: Value) -> CallbackEvent:
        return CallbackEvent("on_chain_end", (output,))

    def error(self, error: BaseException) -> CallbackEvent:
        return CallbackEvent("on_chain_error", (error,))


CHAIN: Final = RunKind()

# The flag by which a handler declines an event. As in LangChain, `ignore_agent` covers tools.
_IGNORED_BY: Final = {
    "on_chat_model_start": "ignore_chat_model",
    "on_custom_event": "ignore_custom_event",
    **dict.fromkeys(("on_chain_start", "on_chain_end", "on_chain_error"), "ignore_chain"),
    **dict.fromkeys(("on_tool_start", "on_tool_end", "on_tool_error"), "ignore_agent"),
}

HandlerWork: TypeAlias = Coroutine[Any, Any, None] | None
"""What async handlers have left to do: pass it to `finish` or `afinish`."""


def dispatch(
    handlers: Iterable[Handler], event: CallbackEvent, about: Mapping[str, object]
) -> HandlerWork:
    """Give `event` to every handler, with the keywords in `about`."""
    unfinished: list[Outcome] = []
    for handler in handlers:
        try:
            if pending := _deliver(handler, event, about):
                unfinished.append(Success(pending))
        except BaseException as error:
            unfinished.append(Failure(error))
    return together(unfinished) if unfinished else None


def together(told: list[Outcome]) -> HandlerWork:
    """Join what several handlers left pending, or raised.

    An error waits until all have been told, so that none hears the end of a run
    without its start, or the start without its end.
    """
    errors = errors_of(told)
    waiting = [each.unwrap() for each in told if type(each) is Success and each.unwrap()]
    if not waiting:
        raise_first(errors)
        return None

    async def await_all() -> None:
        for pending in waiting:
            try:
                await pending
            except BaseException as error:
                errors.append(error)
        raise_first(errors)

    return await_all()


def finish(pending: HandlerWork) -> None:
    """Wait for async handlers, from sync code."""
    if pending is not None:
        block_on(pending)


async def afinish(pending: HandlerWork, context: Context | None = None) -> None:
    """Wait for async handlers, even if we are cancelled. `context` is that of their run."""
    if pending is not None:
        await to_its_end(pending, context)


def _deliver(handler: Handler, event: CallbackEvent, about: Mapping[str, object]) -> HandlerWork:
    if getattr(handler, _IGNORED_BY.get(event.method, "ignore_llm"), False):
        return None
    try:
        reply = getattr(handler, event.method)(*event.args, **about, **event.kwargs)
    except Exception as error:
        return _recover(error, handler, event, about)
    if reply is None or not isawaitable(reply):
        return None
    return _awaited(reply, handler, event, about)


async def _awaited(
    reply: Awaitable[object], handler: Handler, event: CallbackEvent, about: Mapping[str, object]
) -> None:
    try:
        await reply
    except Exception as error:
        if pending := _recover(error, handler, event, about):
            await pending


def _recover(
    error: Exception, handler: Handler, event: CallbackEvent, about: Mapping[str, object]
) -> HandlerWork:
    """After a handler's error: give it the event in its other form, or raise, or log."""
    if isinstance(error, NotImplementedError) and event.instead is not None:
        return _deliver(handler, event.instead, about)
    if getattr(handler, "raise_error", False):
        raise error
    logger.warning("%s.%s failed.", type(handler).__name__, event.method, exc_info=error)
    return None
