"""Prompt templates: steps from a dict of values to a `PromptValue`."""

from __future__ import annotations

import reprlib
from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, NotRequired, Protocol, Self, TypeAlias, TypeVar

from typing_extensions import TypedDict

from lcel.base.frozen import frozen
from lcel.core.compiled import SerializableStep
from lcel.core.shapes import FrozenDict
from lcel.llm.conversions import MessageLike, convert_to_messages, kind_of, of_role
from lcel.llm.messages import BaseMessage, ToolMessage, is_message
from lcel.llm.prompt_values import ChatPromptValue, PromptValue, StringPromptValue
from lcel.llm.templates import check_format, filled, variables
from lcel.runtime.dispatch import RunKind
from lcel.runtime.operations import Operations, instant

V = TypeVar("V", bound=PromptValue, covariant=True)


class BasePromptTemplate(SerializableStep[Any, V]):
    """Takes a dict with a value for each variable. If there is just one, takes the bare value."""

    partial_variables: Mapping[str, Any]
    _run_kind = RunKind("prompt")

    def _store(self, names: set[str], given: Mapping[str, Any] | None, **shape: object) -> None:
        given = FrozenDict(given or {})
        self._needed: frozenset[str]
        self._freeze(**shape, partial_variables=given, _needed=frozenset(names - given.keys()))

    @abstractmethod
    def _fill(self, values: Mapping[str, Any]) -> V:
        """The prompt, given all of its values."""

    @property
    def input_variables(self) -> list[str]:
        """The variables that a call must supply."""
        return sorted(self._needed)

    def partial(self, /, **kwargs: Any) -> Self:
        """A prompt with some values given in advance. A function is called for each prompt."""
        return self._replace(partial_variables={**self.partial_variables, **kwargs})

    def format_prompt(self, /, **kwargs: Any) -> V:
        return self._value(kwargs)

    def format(self, /, **kwargs: Any) -> str:
        """The prompt as text."""
        return self._value(kwargs).to_string()

    def _build(self) -> Operations:
        return instant(lambda value, scope, kwargs: self._value(self._row(value)))

    def _row(self, value: object) -> Mapping[str, Any]:
        if isinstance(value, dict | Mapping) and not is_message(value):
            return value
        if len(self._needed) == 1:
            return dict.fromkeys(self._needed, value)
        raise TypeError(
            f"{self.get_name()} needs a dict with the keys {self.input_variables}, "
            f"but got {reprlib.repr(value)} ({type(value).__name__})."
        )

    def _value(self, values: Mapping[str, Any]) -> V:
        if not values.keys() >= self._needed:
            missing = sorted(self._needed - values.keys())
            raise KeyError(
                f"{self.get_name()} is missing the variables {missing}: it got {list(values)}. "
                f"If {{{missing[0]}}} is meant as text, write {{{{{missing[0]}}}}}."
            )
        if self.partial_variables:
            preset = {}
            for key, each in self.partial_variables.items():
                preset[key] = each() if callable(each) else each
            values = {**preset, **values}
        return self._fill(values)

    def _field_types(self) -> dict[str, Any]:
        return dict.fromkeys(self.input_variables, str)

    @property
    def InputType(self) -> Any:
        make: Any = TypedDict
        return make("PromptInput", self._field_types())


class PromptTemplate(BasePromptTemplate[StringPromptValue]):
    """A prompt that is one text.

    >>> PromptTemplate.from_template("Define {word}.").format(word="tide")
    'Define tide.'

    `input_variables` is accepted and not needed: the variables are read from the template.
    """

    template: str

    def __init__(
        self,
        template: str,
        *,
        input_variables: Sequence[str] | None = None,
        partial_variables: Mapping[str, Any] | None = None,
        template_format: str = "f-string",
        name: str | None = None,
    ) -> None:
        check_format(template_format)
        if not isinstance(template, str):
            raise TypeError(
                f"A PromptTemplate is text, but got {reprlib.repr(template)}. "
                "For a list of messages, use ChatPromptTemplate.from_messages."
            )
        self._store(variables(template), partial_variables, template=template, name=name)

    @classmethod
    def from_template(
        cls,
        template: str,
        *,
        partial_variables: Mapping[str, Any] | None = None,
        template_format: str = "f-string",
    ) -> Self:
        return cls(template, partial_variables=partial_variables, template_format=template_format)

    def _fill(self, values: Mapping[str, Any]) -> StringPromptValue:
        return StringPromptValue(filled(self.template, values))

    def __add__(self, other: PromptTemplate | str) -> Self:
        other = PromptTemplate(other) if isinstance(other, str) else other
        longer = self._replace(template=self.template + other.template)
        return longer.partial(**other.partial_variables)


class MessagesTemplate(Protocol):
    """An entry of a chat prompt that makes messages. Another library's will do."""

    @property
    def input_variables(self) -> Sequence[str]: ...
    def format_messages(self, **kwargs: Any) -> Sequence[Any]: ...


ChatEntry: TypeAlias = MessagesTemplate | MessageLike


class MessagesPlaceholder(NamedTuple):
    """The place for a list of messages, or its last `n_messages`. They are not formatted."""

    variable_name: str
    optional: bool = False
    n_messages: int | None = None

    @property
    def input_variables(self) -> list[str]:
        return [] if self.optional else [self.variable_name]

    def format_messages(self, /, **kwargs: Any) -> list[BaseMessage]:
        name = self.variable_name
        given = kwargs.get(name, []) if self.optional else kwargs[name]
        if not isinstance(given, list | tuple):
            raise ValueError(
                f"The placeholder {name!r} needs a list of messages, but got "
                f"{reprlib.repr(given)}. For text, use a message such as ('human', '{{{name}}}')."
            )
        kept = len(given) if self.n_messages is None else self.n_messages
        return convert_to_messages(given[max(len(given) - kept, 0) :])


class _OneMessage(NamedTuple):
    """A `(role, content)` pair that has been checked."""

    role: str
    content: Any

    @property
    def input_variables(self) -> list[str]:
        return sorted(variables(self.content))

    def format_messages(self, /, **kwargs: Any) -> list[BaseMessage]:
        return [of_role(self.role, filled(self.content, kwargs))]

    def __repr__(self) -> str:
        return repr(tuple(self))


class ChatPromptTemplate(BasePromptTemplate[ChatPromptValue]):
    """A prompt that is a list of messages.

    >>> prompt = ChatPromptTemplate([("system", "Be {mood}."), ("placeholder", "{chat}"), "{text}"])
    >>> prompt.format_messages(mood="brief", text="Hi")
    [SystemMessage(content='Be brief.'), HumanMessage(content='Hi')]

    An entry is a `(role, template)` pair or dict, the user's template alone, a placeholder,
    another chat prompt, or a message, which is used as it is.
    """

    messages: tuple[Any, ...]

    def __init__(
        self,
        messages: Iterable[ChatEntry],
        *,
        input_variables: Sequence[str] | None = None,
        partial_variables: Mapping[str, Any] | None = None,
        template_format: str = "f-string",
        name: str | None = None,
    ) -> None:
        check_format(template_format)
        if isinstance(messages, str | Mapping):
            raise TypeError(
                f"A chat prompt needs a list of messages, but got {reprlib.repr(messages)}. "
                "Put it in a list, or use ChatPromptTemplate.from_template."
            )
        entries = tuple(map(_entry, messages))
        names = {name for entry in entries for name in getattr(entry, "input_variables", ())}
        self._store(names, partial_variables, messages=entries, name=name)

    @classmethod
    def from_messages(
        cls, messages: Iterable[ChatEntry], template_format: str = "f-string"
    ) -> Self:
        return cls(messages, template_format=template_format)

    @classmethod
    def from_template(
        cls,
        template: str,
        *,
        partial_variables: Mapping[str, Any] | None = None,
        template_format: str = "f-string",
    ) -> Self:
        """A prompt of one message from the user."""
        messages = [("human", template)]
        return cls(messages, partial_variables=partial_variables, template_format=template_format)

    def format_messages(self, /, **kwargs: Any) -> list[BaseMessage]:
        return self._value(kwargs).to_messages()

    def _fill(self, values: Mapping[str, Any]) -> ChatPromptValue:
        messages: list[BaseMessage] = []
        for entry in self.messages:
            if is_message(entry):
                messages.append(entry)
            else:
                messages += entry.format_messages(**values)
        return ChatPromptValue(messages)

    def _field_types(self) -> dict[str, Any]:
        types = super()._field_types()
        for entry in self.messages:
            if name := getattr(entry, "variable_name", None):
                types[name] = list[Any] if name in self._needed else NotRequired[list[Any]]
        return types

    def __add__(self, other: ChatEntry | list[Any]) -> Self:
        if isinstance(other, ChatPromptTemplate):
            return (self + list(other.messages)).partial(**other.partial_variables)
        more = other if isinstance(other, list) else [other]
        return self._replace(messages=(*self.messages, *more))


def _entry(entry: Any) -> object:
    """An entry as a message, or as something with `format_messages`."""
    if is_message(entry) or hasattr(entry, "format_messages"):
        return entry
    match entry:
        case str():
            return _OneMessage("human", entry)
        case [str(role), content] | {"role": str(role), "content": content} if len(entry) == 2:
            return _placeholder(content) if role == "placeholder" else _one_message(role, content)
    raise TypeError(
        f"Got {reprlib.repr(entry)} as an entry of a chat prompt. Pass a (role, template) pair, "
        "a message or a MessagesPlaceholder."
    )


def _one_message(role: str, content: object) -> _OneMessage:
    kind = kind_of(role)
    if kind is ToolMessage:
        raise ValueError("A tool's message has no template. Pass a ToolMessage or a placeholder.")
    checked = kind(content).content  # type: ignore[arg-type]  # It refuses any other type.
    if not isinstance(checked, str):
        checked = frozen([*map(_block, checked)])
    is_developer = role.strip().lower() == "developer"
    return _OneMessage("developer" if is_developer else kind.type, checked)


def _block(block: str | dict[str, Any]) -> dict[str, Any]:
    match block:
        case str():
            return {"type": "text", "text": block}
        case {"image_url": str(url)}:
            return {"type": "image_url", "image_url": {"url": url}}
    return block


def _placeholder(template: object) -> MessagesPlaceholder:
    match [*variables(template)]:
        case [name] if template == f"{{{name}}}":
            return MessagesPlaceholder(name, optional=True)
    raise ValueError(f"Got ('placeholder', {template!r}). Write ('placeholder', '{{history}}').")
