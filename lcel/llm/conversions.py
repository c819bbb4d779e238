"""Messages from and to the other forms that people write and store them in."""

from __future__ import annotations

import reprlib
from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from typing import Any, Final, TypeAlias, cast, overload

from lcel.base.frozen import thawed
from lcel.llm.chunks import read_calls, whole
from lcel.llm.messages import (
    AIMessage,
    BaseMessage,
    HumanMessage,
    Listed,
    Message,
    RemoveMessage,
    SystemMessage,
    ToolMessage,
    is_chunk,
    is_message,
    is_our,
    text_of,
)
from lcel.llm.openai_forms import extras_of, from_openai_call, openai_content, tool_turn

MessageLike: TypeAlias = Message | str | tuple[str, Any] | list[str] | Mapping[str, Any]
"""A message, the user's text, a `(role, content)` pair, or a dict with `role` and `content`."""

_KINDS: Final[dict[str, type[BaseMessage]]] = {
    "system": SystemMessage,
    "developer": SystemMessage,
    "human": HumanMessage,
    "user": HumanMessage,
    "ai": AIMessage,
    "assistant": AIMessage,
    "tool": ToolMessage,
}
_ROLE: Final = "__openai_role__"
"""In `additional_kwargs`, under LangChain's name: the role, if it is not that of the class."""
_COMMON: Final = ("id", "name", "additional_kwargs", "response_metadata")
_FIELDS: Final[dict[type[BaseMessage], tuple[str, ...]]] = {
    AIMessage: (*_COMMON, "tool_calls", "invalid_tool_calls", "usage_metadata"),
    ToolMessage: (*_COMMON, "tool_call_id", "status", "artifact"),
}


def kind_of(role: object) -> type[BaseMessage]:
    """The class of message for a role."""
    if kind := _KINDS.get(str(role).strip().lower()):
        return kind
    raise ValueError(f"Got the role {reprlib.repr(role)}. Use one of: {', '.join(_KINDS)}.")


def of_role(role: object, content: Any) -> BaseMessage:
    """A message that has only a role and content."""
    if role in ("system", "human", "ai") and content is not None:
        # A shortcut, since a prompt comes here with these roles at each call.
        return kind_of(role)(content)
    return _from_fields(role, {"content": content})


def type_of(message: Message) -> str:
    """The `type` of a message, or for a chunk that of the whole: "ai", not "AIMessageChunk"."""
    return message.type.removesuffix("MessageChunk").lower()


# To messages.


def convert_to_messages(messages: Iterable[MessageLike]) -> list[Listed]:
    """A message for each item. One that is a message already, of any library, stays as it is.

    >>> convert_to_messages(["Hi", ("ai", "Hello"), {"role": "user", "content": "Bye"}])
    [HumanMessage(content='Hi'), AIMessage(content='Hello'), HumanMessage(content='Bye')]
    """
    items = messages.to_messages() if hasattr(messages, "to_messages") else messages
    if isinstance(items, str | Mapping) or is_message(items) or not isinstance(items, Iterable):
        raise TypeError(f"Expected a list of messages, but got {reprlib.repr(items)}.")
    converted: list[Any] = [as_message(item) for item in items]
    return converted


def as_messages(value: Any) -> list[BaseMessage]:
    """What a model may be given, as a list: a prompt value, text, a message or a list of them."""
    alone = isinstance(value, str) or is_message(value)
    return convert_to_messages([value] if alone else value)


def as_message(item: object) -> BaseMessage:
    if is_message(item):
        return cast(BaseMessage, item)  # Another library's has the same attributes.
    match item:
        case str():
            return HumanMessage(item)
        case [str(role), content]:
            return of_role(role, content)
        case {"role": role, **fields} | {"type": role, **fields}:
            return _from_fields(role, fields)
    raise TypeError(
        f"Got {reprlib.repr(item)} as a message. Pass a message, some text, a (role, content) "
        "pair, or a dict with 'role' and 'content'."
    )


# `messages.py` needs this for pydantic, and importing it from there would be a circle.
BaseMessage._from_dict = staticmethod(as_message)


def _from_fields(role: object, fields: dict[Any, Any]) -> BaseMessage:
    if role == "remove":
        return RemoveMessage(fields["id"])
    kind = AIMessage if role == "AIMessageChunk" else kind_of(role)
    if "content" not in fields and not fields.get("tool_calls"):
        raise ValueError(f"The {role} message {reprlib.repr(fields)} has no 'content'.")
    if kind is ToolMessage and fields.get("tool_call_id") is None:
        raise ValueError("A tool message needs the 'tool_call_id' of the call that it answers.")
    fields = {key: value for key, value in fields.items() if value is not None and key != "type"}
    content = fields.pop("content", "")
    calls = fields.get("tool_calls", ())
    if any("function" in call or "custom" in call for call in calls):  # They are in OpenAI's form.
        fields |= read_calls(map(from_openai_call, calls), {}) | extras_of(calls)
    known = {key: fields.pop(key) for key in _FIELDS.get(kind, _COMMON) if key in fields}
    # A key that is no field, such as `refusal`, is kept and not dropped.
    known["additional_kwargs"] = {**fields, **known.get("additional_kwargs", {})}
    if str(role).strip().lower() == "developer":
        known["additional_kwargs"][_ROLE] = "developer"
    return kind(content, **known)


def finished(message: BaseMessage) -> BaseMessage:
    """A streamed reply, of any library, as a message and not as a chunk of one."""
    if is_our(message, AIMessage):
        return whole(message)
    if not is_chunk(message):
        return message
    # The stored form has the `type` of the whole message, whichever library's chunk it was.
    return messages_from_dict(messages_to_dict([message]))[0]


# From messages. These read attributes only, so they serve any library's messages.


@overload
def convert_to_openai_messages(messages: Message | str) -> dict[str, Any]: ...  # type: ignore[overload-overlap]
@overload
def convert_to_openai_messages(messages: Sequence[MessageLike]) -> list[dict[str, Any]]: ...
def convert_to_openai_messages(messages: Any) -> Any:
    """The dicts that OpenAI's chat API takes: a list for a list, and one for a single message.

    >>> convert_to_openai_messages([HumanMessage("Hi")])
    [{'role': 'user', 'content': 'Hi'}]
    """
    converted = [deepcopy(_to_openai(message)) for message in as_messages(messages)]
    return converted[0] if type(messages) is str or is_message(messages) else converted


def _to_openai(message: Any) -> dict[str, Any]:
    kind = type_of(message)
    role = getattr(message, "role", None) or {"human": "user", "ai": "assistant"}.get(kind, kind)
    if kind == "system":
        role = message.additional_kwargs.get(_ROLE, role)
    fields = {"role": role, "content": openai_content(message.content)}
    if kind == "tool":
        return {**fields, "tool_call_id": message.tool_call_id}
    if message.name:
        fields["name"] = message.name
    if kind == "ai":
        fields |= tool_turn(message)
    return fields


def get_buffer_string(
    messages: Iterable[Message], human_prefix: str = "Human", ai_prefix: str = "AI"
) -> str:
    """The chat as text, with the speaker in front of each message."""
    speakers = {"human": human_prefix, "ai": ai_prefix}
    lines = []
    for message in messages:
        speaker = speakers.get(type_of(message), type_of(message).title())
        calls = getattr(message, "tool_calls", None) or ""
        lines.append(f"{speaker}: {text_of(message.content)}{calls}")
    return "\n".join(lines)


# For storage, in the format of LangChain's history stores.


def messages_to_dict(messages: Iterable[Message]) -> list[dict[str, Any]]:
    """Plain dicts that `messages_from_dict` reads back, in lcel and in LangChain."""
    return [{"type": type_of(message), "data": _fields_of(message)} for message in messages]


def messages_from_dict(messages: Iterable[Mapping[str, Any]]) -> list[Listed]:
    """The inverse of `messages_to_dict`."""
    restored: list[Any] = [_from_fields(each["type"], each["data"]) for each in messages]
    return restored


def _fields_of(message: Message) -> dict[str, Any]:
    names = ("content", "role", *_FIELDS[AIMessage], *_FIELDS[ToolMessage])
    return {name: thawed(getattr(message, name)) for name in names if hasattr(message, name)}
