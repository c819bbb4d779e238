"""The messages of a chat.

Each is a `dict` underneath, because that is the one foreign form which LangChain's models and
LangGraph's `add_messages` accept. It holds only the fields that are set.
"""

from __future__ import annotations

import builtins
import reprlib
from abc import ABCMeta
from collections.abc import Callable, Iterable, Mapping, Sequence
from importlib import import_module
from typing import (
    TYPE_CHECKING,
    Any,
    ClassVar,
    Final,
    Literal,
    NoReturn,
    NotRequired,
    Protocol,
    Self,
    TypeAlias,
    TypeGuard,
)

from typing_extensions import TypedDict, TypeVar

from lcel.base.frozen import ReadOnlyDict, ReadOnlyList, frozen, thawed

M = TypeVar("M")

Content: TypeAlias = str | list[str | dict[str, Any]]
"""Text, or a list of blocks such as `{"type": "text", "text": "..."}`."""

GivenContent: TypeAlias = str | Sequence[str | Mapping[str, Any]]

NO_ITEMS: Final = ReadOnlyList[Any]()
_NO_KEYS: Final = ReadOnlyDict[str, Any]()


class ToolCall(TypedDict):
    """A model's request to run a tool."""

    name: str
    args: dict[str, Any]
    id: str | None
    type: NotRequired[Literal["tool_call"]]


class InvalidToolCall(TypedDict):
    """A request whose arguments are not a JSON object."""

    name: str | None
    args: str | None
    id: str | None
    error: str | None
    type: NotRequired[Literal["invalid_tool_call"]]


class UsageMetadata(TypedDict):
    """The tokens that one call of a model took."""

    input_tokens: int
    output_tokens: int
    total_tokens: int
    input_token_details: NotRequired[dict[str, int]]
    output_token_details: NotRequired[dict[str, int]]


class Message(Protocol):
    """A message from lcel or from another library."""

    @property
    def type(self) -> str: ...
    @property
    def content(self) -> Any: ...


def is_message(value: object) -> bool:
    return hasattr(value, "content") and hasattr(value, "type")


def is_our(value: object, kind: type[M]) -> TypeGuard[M]:
    """`isinstance`, without LangChain's messages, which pass for ours of the same name."""
    return isinstance(value, dict) and isinstance(value, kind)


def is_chunk(message: Message) -> bool:
    return str(message.type).endswith("Chunk")


def text_of(content: Content) -> str:
    """The text in `content`, without its other blocks: images, reasoning, tool calls."""
    if isinstance(content, str):
        return content
    return "".join(map(_text_in, content))


def _text_in(block: str | Mapping[str, Any]) -> str:
    if isinstance(block, str):
        return block
    text: str = block.get("text", "")
    return text if block.get("type") == "text" else ""


def _frozen_block(block: str | Mapping[str, Any]) -> Any:
    return block if isinstance(block, str) else frozen(dict(block))


def _as_told(result: object) -> GivenContent:
    """A tool may give anything. What is no content block is shown to the model as text."""
    if not isinstance(result, list | tuple):
        return str(result)
    blocks: list[Any] = []
    for block in result:
        blocks.append(block if isinstance(block, Mapping) else str(block))
    return blocks


def immutable(self: object, *args: object, **kwargs: object) -> NoReturn:
    """Takes the place of each method that would change a message or a prompt value."""
    raise TypeError(f"A {type(self).__name__} is immutable. Build a new one instead.")


class BaseMessage(dict[str, Any], metaclass=ABCMeta):
    """One turn of a chat. No part of it can change. It equals one with its class and fields.

    >>> HumanMessage([{"type": "text", "text": "Look:"}, {"type": "image_url"}]).text
    'Look:'
    """

    __slots__ = ()
    type: str
    _is_row: ClassVar[bool] = False
    _from_dict: ClassVar[Callable[[object], BaseMessage]]
    """Set in `conversions.py`, which knows each kind of message and each dialect of dict."""

    def __init__(
        self,
        content: GivenContent,
        *,
        id: str | None = None,
        name: str | None = None,
        additional_kwargs: Mapping[str, Any] | None = None,
        response_metadata: Mapping[str, Any] | None = None,
    ) -> None:
        blocks = content if type(content) is str else self._checked(content)
        dict.__init__(self, type=self.type, content=blocks)
        if id or name or additional_kwargs or response_metadata:
            self._keep(
                id=id and str(id),
                name=name,
                additional_kwargs=dict(additional_kwargs or ()),
                response_metadata=dict(response_metadata or ()),
            )

    def _checked(self, content: object) -> Content:
        if isinstance(content, str):
            return str(content)
        if isinstance(content, list | tuple) and all(
            isinstance(block, str | Mapping) and not is_message(block) for block in content
        ):
            return ReadOnlyList(map(_frozen_block, content))
        raise TypeError(
            f"{type(self).__name__} got the content {reprlib.repr(content)}, but it must be text "
            "or a list of blocks. Turn it into text first, with str or json.dumps."
        )

    def _keep(self, **fields: object) -> None:
        """Store the fields that are set. It goes through `dict`, as our own methods refuse."""
        dict.update(self, {key: frozen(value) for key, value in fields.items() if value})

    @property
    def content(self) -> Content:
        content: Content = self["content"]
        return content

    @property
    def text(self) -> str:
        """The content as text, leaving out blocks of other kinds."""
        return text_of(self["content"])

    @property
    def id(self) -> str | None:
        return self.get("id")

    @property
    def name(self) -> str | None:
        return self.get("name")

    @property
    def additional_kwargs(self) -> dict[str, Any]:
        """What a provider sent that has no field of its own."""
        fields: dict[str, Any] = self.get("additional_kwargs", _NO_KEYS)
        return fields

    @property
    def response_metadata(self) -> dict[str, Any]:
        """About a reply: `model_name`, `finish_reason` and the like."""
        about: dict[str, Any] = self.get("response_metadata", _NO_KEYS)
        return about

    def model_dump(self) -> dict[str, Any]:
        """A plain dict of the fields that are set, which `convert_to_messages` reads back."""
        return {key: thawed(value) for key, value in self.items()}

    def model_copy(self, *, update: Mapping[str, Any] | None = None) -> Self:
        """A new message of this class, with the fields in `update` changed."""
        return type(self)(**{**self._arguments(), **(update or {})})

    def pretty_print(self) -> None:
        """Print the role, the text and any tool calls."""
        calls = [f"{call['name']}({call['args']})" for call in self.get("tool_calls", ())]
        print(f"--- {self['type']} ---", *filter(None, [self.text, *calls]), sep="\n")

    def _arguments(self) -> dict[str, Any]:
        """The keywords from which this class would build this message."""
        return {key: value for key, value in self.items() if key != "type"}

    def _for_langchain(self) -> object:
        """This message in LangChain's class of the same name. `export_value` calls it."""
        ours = next(kind for kind in type(self).__mro__ if kind.__module__.startswith("lcel."))
        fields = {key: thawed(value) for key, value in self._arguments().items()}
        return getattr(import_module("langchain_core.messages"), ours.__name__)(**fields)

    @classmethod
    def __subclasshook__(cls, other: builtins.type) -> Any:
        """LangChain's messages pass for ours, so `isinstance(reply, AIMessage)` goes on working."""
        if not cls.__module__.startswith("lcel."):  # A user's subclass has no twin among theirs.
            return NotImplemented
        for base in other.__mro__:
            if base.__module__.startswith("langchain_core.") and base.__name__ == cls.__name__:
                return True
        return NotImplemented

    @classmethod
    def __get_pydantic_core_schema__(cls, source: object, handler: Any) -> Any:
        """In a pydantic model a message stays as it is, and a dict with a role becomes one."""
        from pydantic_core import core_schema

        def validated(given: object, _: object) -> object:
            has_role = isinstance(given, dict) and not given.keys().isdisjoint(("role", "type"))
            message = cls._from_dict(given) if has_role else given
            if isinstance(message, cls):
                return message
            raise ValueError(f"Expected a {cls.__name__}, but got {reprlib.repr(given)}.")

        as_dict = core_schema.plain_serializer_function_ser_schema(dict)
        return core_schema.no_info_wrap_validator_function(
            validated, core_schema.dict_schema(), serialization=as_dict
        )

    def copy(self) -> dict[str, Any]:
        """A plain dict. LangChain copies a dict that it is given, and then pops keys from that."""
        return self.model_dump()

    if not TYPE_CHECKING:  # They keep the signatures of the base class.
        __setitem__ = __delitem__ = __ior__ = clear = immutable
        pop = popitem = setdefault = update = immutable

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(
            f"Cannot change {name!r}: a message is immutable. "
            f"Write message.model_copy(update={{{name!r}: ...}}) instead."
        )

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and dict.__eq__(self, other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:  # type: ignore[override]  # This dict cannot change.
        return hash((self.type, self.id, self.text))

    def __reduce__(self) -> tuple[object, ...]:
        return restored, (type(self), self._arguments())

    def __repr__(self) -> str:
        fields = (f"{key}={value!r}" for key, value in self._arguments().items())
        return f"{type(self).__name__}({', '.join(fields)})"


def restored(kind: type[BaseMessage], arguments: dict[str, Any]) -> BaseMessage:
    """For pickle, whose recipe has no place for keywords."""
    return kind(**arguments)


class SystemMessage(BaseMessage):
    """Instructions for the model."""

    __slots__ = ()
    type: Literal["system"] = "system"


class HumanMessage(BaseMessage):
    """What the user says."""

    __slots__ = ()
    type: Literal["human"] = "human"


class AIMessage(BaseMessage):
    """What the model says, and the tools that it wants to have run."""

    __slots__ = ()
    type: Literal["ai"] = "ai"

    def __init__(
        self,
        content: GivenContent,
        *,
        tool_calls: Iterable[Mapping[str, Any]] = (),
        invalid_tool_calls: Iterable[Mapping[str, Any]] = (),
        usage_metadata: Mapping[str, Any] | None = None,
        id: str | None = None,
        name: str | None = None,
        additional_kwargs: Mapping[str, Any] | None = None,
        response_metadata: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(
            content,
            id=id,
            name=name,
            additional_kwargs=additional_kwargs,
            response_metadata=response_metadata,
        )
        if tool_calls or invalid_tool_calls or usage_metadata:
            self._keep(
                tool_calls=[*map(_tool_call, tool_calls or ())],
                invalid_tool_calls=[*map(dict, invalid_tool_calls or ())],
                usage_metadata=dict(usage_metadata or ()),
            )

    @property
    def tool_calls(self) -> list[ToolCall]:
        calls: list[ToolCall] = self.get("tool_calls", NO_ITEMS)
        return calls

    @property
    def invalid_tool_calls(self) -> list[InvalidToolCall]:
        calls: list[InvalidToolCall] = self.get("invalid_tool_calls", NO_ITEMS)
        return calls

    @property
    def usage_metadata(self) -> UsageMetadata | None:
        return self.get("usage_metadata")


def _tool_call(call: Mapping[str, Any]) -> ToolCall:
    match call:
        case {"name": str(name), "args": {}}:
            return ToolCall(name=name, args=dict(call["args"]), id=call.get("id"), type="tool_call")
    raise ValueError(
        f"Got {reprlib.repr(call)} in tool_calls, but a tool call is "
        "{'name': 'search', 'args': {...}, 'id': '1'}, with a dict for its args."
    )


class ToolMessage(BaseMessage):
    """The answer to the tool call `tool_call_id`. `artifact` is kept, but not sent to a model."""

    __slots__ = ()
    type: Literal["tool"] = "tool"

    def __init__(
        self,
        content: object,
        *,
        tool_call_id: str,
        status: Literal["success", "error"] = "success",
        artifact: object = None,
        id: str | None = None,
        name: str | None = None,
        additional_kwargs: Mapping[str, Any] | None = None,
        response_metadata: Mapping[str, Any] | None = None,
    ) -> None:
        if tool_call_id is None:
            raise ValueError("Got tool_call_id=None. Pass the id of the call that this answers.")
        super().__init__(
            _as_told(content),
            id=id,
            name=name,
            additional_kwargs=additional_kwargs,
            response_metadata=response_metadata,
        )
        dict.update(self, tool_call_id=str(tool_call_id))
        if status != "success":
            self._keep(status=status)
        if (
            artifact is not None
        ):  # Not `_keep`: it stays the program's own object, and may be falsy.
            dict.update(self, artifact=artifact)

    @property
    def tool_call_id(self) -> str:
        return str(self["tool_call_id"])

    @property
    def status(self) -> Literal["success", "error"]:
        status: Literal["success", "error"] = self.get("status", "success")
        return status

    @property
    def artifact(self) -> Any:
        return self.get("artifact")


class RemoveMessage(BaseMessage):
    """Asks `add_messages` to remove the message that has this `id`."""

    __slots__ = ()
    type: Literal["remove"] = "remove"

    def __init__(self, id: str) -> None:
        super().__init__("", id=id)

    def _arguments(self) -> dict[str, Any]:
        return {"id": self.id}


AnyMessage: TypeAlias = SystemMessage | HumanMessage | AIMessage | ToolMessage | RemoveMessage
"""A message of one of the built-in classes. Comparing its `type` tells a type checker which."""

Listed = TypeVar("Listed", bound=BaseMessage, default=AnyMessage)
"""The items of a new list, so that it fits a `list[BaseMessage]` and a `list[AnyMessage]`."""
