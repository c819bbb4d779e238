"""A chat as a key of the state."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Annotated, Any, Final
from uuid import uuid4

from typing_extensions import TypedDict

from lcel.llm.conversions import as_message, finished
from lcel.llm.messages import (
    AIMessage,
    AnyMessage,
    BaseMessage,
    HumanMessage,
    Listed,
    ToolMessage,
    is_message,
)

REMOVE_ALL_MESSAGES: Final = "__remove_all__"
"""As the id of a `RemoveMessage`, it removes every message before it."""

_FINISHED: Final = frozenset({AIMessage, HumanMessage, ToolMessage})


def add_messages(left: Any, right: Any) -> list[Listed]:
    """The reducer for a chat. A new message is appended, and one with a known id replaces.

    >>> from lcel.llm import AIMessage
    >>> [m.content for m in add_messages([AIMessage("a", id="1")], [AIMessage("b", id="1"), "c"])]
    ['b', 'c']
    """
    chat: dict[str | None, Any] = {message.id: message for message in identified(left)}
    known = set(chat)  # To remove one of these twice is no error.
    for message in identified(right):
        if message.type != "remove":
            chat[message.id] = message
            known.add(message.id)
        elif message.id == REMOVE_ALL_MESSAGES:
            chat.clear()
        elif message.id in known:
            chat.pop(message.id, None)
        else:
            raise ValueError(
                f"Cannot remove the message with the id {message.id!r}: there is none."
            )
    return list(chat.values())


def identified(given: Any) -> list[BaseMessage]:
    """One message or a list of them, in any form, as finished messages that each have an id."""
    # ("user", "Hi") is one message, not two.
    is_pair = isinstance(given, tuple) and len(given) == 2 and isinstance(given[0], str)
    items = given if isinstance(given, list | tuple) and not is_pair else [given]
    return [*map(_with_an_id, items)]


def _with_an_id(item: Any) -> BaseMessage:
    if type(item) in _FINISHED and "id" in item:  # As is all of a chat but its newest messages.
        ready: BaseMessage = item
        return ready
    message = finished(as_message(item))
    return message if message.id else message.model_copy(update={"id": str(uuid4())})


def messages_in(values: Iterable[object]) -> Iterator[Any]:
    """The messages among `values`, and in the lists among them."""
    for value in values:
        yield from filter(is_message, value if isinstance(value, list | tuple) else [value])


class MessagesState(TypedDict):
    """A state that is a chat. Subclass it to add keys."""

    messages: Annotated[list[AnyMessage], add_messages]
