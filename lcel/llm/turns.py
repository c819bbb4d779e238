"""A chat that remembers: each turn loads the history before it runs, and adds to it after."""

from __future__ import annotations

import reprlib
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from typing import Any

from typing_extensions import TypedDict

from lcel.base.chunks import Sum, agather, gather
from lcel.base.config import Scope
from lcel.base.rows import is_row
from lcel.base.signatures import signature
from lcel.combinators.configurable import ConfigurableFieldSpec
from lcel.concurrency.offload import in_thread
from lcel.concurrency.streams import ATapChunks, BufferedStream, closed, tap_chunks
from lcel.core.aliases import Output, Step
from lcel.core.coerce import coerced
from lcel.core.compiled import SerializableStep, operations
from lcel.core.runnable import Runnable
from lcel.llm import foreign
from lcel.llm.conversions import as_messages, finished
from lcel.llm.history import Store
from lcel.llm.messages import AIMessage, BaseMessage
from lcel.llm.tools import as_content
from lcel.runtime.operations import Keywords, Operations, Value, inherit_traits

_SESSION = ConfigurableFieldSpec(
    "session_id", str, "Session ID", "Which chat this call belongs to.", "", is_shared=True
)


class RunnableWithMessageHistory(SerializableStep[Any, Output]):
    """Run `runnable` with the earlier turns of a chat, and then store the new one.

    `get_session_history` gives the chat's store. It is called with `session_id` from
    `config["configurable"]`, or with the keys in `history_factory_config`.

    The input is the new messages (or text), or a dict with them under `input_messages_key`. The
    history goes under `history_messages_key`, and otherwise in front of the new messages. The
    output is the reply, or a dict with it under `output_messages_key`.

    A turn that fails, is cancelled, or whose stream is closed early stores nothing.
    """

    runnable: Runnable[Any, Output]
    get_session_history: Callable[..., Store]
    input_messages_key: str | None
    output_messages_key: str | None
    history_messages_key: str | None
    history_factory_config: tuple[ConfigurableFieldSpec, ...]

    def __init__(
        self,
        runnable: Step[Any, Output],
        get_session_history: Callable[..., Store],
        *,
        input_messages_key: str | None = None,
        output_messages_key: str | None = None,
        history_messages_key: str | None = None,
        history_factory_config: Sequence[ConfigurableFieldSpec] | None = None,
        name: str | None = None,
    ) -> None:
        step = coerced(runnable)
        specs = tuple(history_factory_config or [_SESSION])
        self._keys: tuple[str, ...]
        self._freeze(
            [step],
            runnable=step,
            get_session_history=get_session_history,
            input_messages_key=input_messages_key,
            output_messages_key=output_messages_key,
            history_messages_key=history_messages_key,
            history_factory_config=specs,
            name=name,
            _keys=_keys_taken(get_session_history, tuple(spec.id for spec in specs)),
        )

    @property
    def InputType(self) -> Any:
        new = str | BaseMessage | Sequence[BaseMessage]
        make: Any = TypedDict
        return make("Turn", {self.input_messages_key: new}) if self.input_messages_key else new

    @property
    def OutputType(self) -> Any:
        return self.runnable.OutputType

    @property
    def config_specs(self) -> list[ConfigurableFieldSpec]:
        specs = (*self.runnable.config_specs, *self.history_factory_config)
        return list({spec.id: spec for spec in specs}.values())

    def _build(self) -> Operations:
        step = operations(self.runnable)

        def invoke(value: Value, scope: Scope, kwargs: Keywords) -> Value:
            turn = _Turn(self, value, scope)
            output = step.invoke(turn.begin(), scope, kwargs)
            turn.end(output)
            return output

        async def ainvoke(value: Value, scope: Scope, kwargs: Keywords) -> Value:
            turn = _Turn(self, value, scope)
            output = await step.ainvoke(await turn.abegin(), scope, kwargs)
            await turn.aend(output)
            return output

        def transform(chunks: Iterator[Value], scope: Scope, kwargs: Keywords) -> Iterator[Value]:
            turn = _Turn(self, gather(chunks), scope)
            output = Sum()
            with closed(step.transform(iter([turn.begin()]), scope, kwargs)) as stream:
                yield from tap_chunks(stream, output.add)
            turn.end(output.total())

        async def atransform(
            chunks: AsyncIterator[Value], scope: Scope, kwargs: Keywords
        ) -> AsyncIterator[Value]:
            turn = _Turn(self, await agather(chunks), scope)
            output = Sum()
            given = BufferedStream([await turn.abegin()])
            async with closed(step.atransform(given, scope, kwargs)) as stream:
                async for chunk in ATapChunks(stream, output.add):
                    yield chunk
            await turn.aend(output.total())

        return inherit_traits(
            [step], Operations(invoke, ainvoke, transform, atransform, needs_whole_input=True)
        )


def _keys_taken(factory: Callable[..., Store], keys: tuple[str, ...]) -> tuple[str, ...]:
    """Which of `keys` to call `factory` with. It may take none, if there is only one chat."""
    if not callable(factory):
        raise TypeError(
            f"get_session_history must be a function, but got a {type(factory).__name__}. "
            "Write lambda session_id: history."
        )
    try:
        takes = signature(factory)
    except ValueError:  # A builtin that does not say.
        return keys
    if not takes.parameters:
        return ()
    try:
        _call(takes.bind, dict.fromkeys(keys))
    except TypeError:
        raise ValueError(
            f"get_session_history takes {list(takes.parameters)}, but would be given "
            f"{list(keys)}. Name each in history_factory_config=[ConfigurableFieldSpec(...), ...]."
        ) from None
    return keys


def _call(factory: Callable[..., Any], keys: Mapping[str, object]) -> Any:
    """One key is passed by position, so that the parameter may have any name."""
    return factory(*keys.values()) if len(keys) == 1 else factory(**keys)


class _Turn:
    """One call. It reads the input at once, so that a bad one costs no call of the model."""

    def __init__(self, chat: RunnableWithMessageHistory[Any], value: Value, scope: Scope) -> None:
        given = scope.get("configurable", {})
        missing = [key for key in chat._keys if given.get(key) is None]
        if missing:
            example = {"configurable": dict.fromkeys(chat._keys, "...")}
            raise ValueError(
                f"{chat.get_name()} needs {' and '.join(missing)} to find the history. "
                f"Write invoke(input, {example})."
            )
        self._chat = chat
        self._value = value
        self._keys = {key: given[key] for key in chat._keys}
        key = chat.input_messages_key or chat.history_messages_key
        if key and not is_row(value):
            raise ValueError(
                f"With the key {key!r}, {chat.get_name()} needs a dict as its input, "
                f"but got {reprlib.repr(value)}."
            )
        self._new = as_messages(_part(value, chat.input_messages_key, "input"))

    def begin(self) -> Value:
        self._store: Store = _call(self._chat.get_session_history, self._keys)
        return self._input(self._store.messages)

    async def abegin(self) -> Value:
        self._store = await in_thread(_call, self._chat.get_session_history, self._keys)
        return self._input(await self._store.aget_messages())

    def end(self, output: Value) -> None:
        self._store.add_messages(self._messages(output))

    async def aend(self, output: Value) -> None:
        await self._store.aadd_messages(self._messages(output))

    def _input(self, history: Sequence[BaseMessage]) -> Value:
        if key := self._chat.history_messages_key:
            return {**self._value, key: list(history)}
        messages = [*history, *self._new]
        key = self._chat.input_messages_key
        return {**self._value, key: messages} if key else messages

    def _messages(self, output: Value) -> list[BaseMessage]:
        reply = _part(output, self._chat.output_messages_key, "output")
        replies = _as_chat(reply)
        if replies is None:
            replies = [AIMessage(as_content(reply))]
        return foreign.for_store(self._store, [*self._new, *replies])


def _as_chat(reply: Any) -> list[BaseMessage] | None:
    """The messages that an output stands for, or `None` if it is a reply that has been parsed."""
    if _is_surely_chat(reply):
        return [*map(finished, as_messages(reply))]
    if not isinstance(reply, list | tuple):
        return None
    try:
        messages = [*map(finished, as_messages(reply))]
    except Exception:  # They are no messages, and are stored whole as JSON.
        return None
    # Texts and dicts may be JSON that the model wrote, which must not speak for system or user.
    speakers = {message.type for message in messages}
    return messages if messages and speakers <= {"ai", "tool"} else None


def _is_surely_chat(reply: object) -> bool:
    """Whether it has a form that no parser of JSON gives."""
    if isinstance(reply, list | tuple):
        return any(isinstance(item, BaseMessage) or _is_a_pair(item) for item in reply)
    return isinstance(reply, BaseMessage) or hasattr(reply, "to_messages")


def _is_a_pair(item: object) -> bool:
    return isinstance(item, tuple) and len(item) == 2


def _part(value: Value, key: str | None, side: str) -> Value:
    """A dict's value under `key`: by default its only key, or the one called `side`."""
    if not is_row(value):
        return value
    key = key or (next(iter(value)) if len(value) == 1 else side)
    if key not in value:
        raise KeyError(
            f"The {side} has the keys {list(value)}, and not {key!r}. "
            f"Set {side}_messages_key to the one that holds the messages."
        )
    return value[key]
