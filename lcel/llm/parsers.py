"""Output parsers: steps from a model's reply to a value."""

from __future__ import annotations

import json
import reprlib
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from io import StringIO
from typing import TYPE_CHECKING, Any, Final, Self, TypeVar

from lcel.base.chunks import add, snapshot
from lcel.base.config import Scope
from lcel.concurrency.offload import in_thread
from lcel.core.aliases import Output
from lcel.core.compiled import SerializableStep
from lcel.core.serializable import RunnableSerializable
from lcel.llm import json_text
from lcel.llm.chunks import OUT_OF_TOKENS, cut_short
from lcel.llm.messages import Message, is_message, text_of
from lcel.llm.outputs import Generation
from lcel.llm.schemas import json_schema, validator
from lcel.runtime.dispatch import RunKind
from lcel.runtime.operations import Keywords, Operations, chunk_by_chunk, from_values, reading

T = TypeVar("T")


class OutputParserException(ValueError):
    """A reply could not be parsed. `llm_output` is its text."""

    def __init__(
        self,
        error: object,
        observation: str | None = None,
        llm_output: str | None = None,
        send_to_llm: bool = False,
    ) -> None:
        super().__init__(error)
        self.observation: str | None = observation
        self.llm_output: str | None = llm_output
        self.send_to_llm: bool = send_to_llm


class BaseOutputParser(SerializableStep[str | Message, Output]):
    """A step that reads a whole reply. Define `parse`, and declare any settings as fields.

    >>> class Items(BaseOutputParser[list[str]]):
    ...     separator: str = ","
    ...
    ...     def parse(self, text):
    ...         return text.split(self.separator)
    >>> Items(separator=";").invoke("a;b")
    ['a', 'b']
    """

    _run_kind = RunKind("parser")

    if not TYPE_CHECKING:  # Type checkers make each subclass's constructor from its fields.
        __init__ = RunnableSerializable.__init__

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        self = super().__new__(cls)
        self._freeze()  # Here, since a subclass's `__init__` need not call ours.
        return self

    @abstractmethod
    def parse(self, text: str) -> Output:
        """The value that `text` stands for. If there is none, raise `OutputParserException`."""

    def parse_result(self, result: Sequence[Generation], *, partial: bool = False) -> Output:
        """Override this to read the whole of `result[0].message`, and not only its text."""
        return self.parse(result[0].text)

    def get_format_instructions(self) -> str:
        """Text for a prompt, which tells the model how to reply."""
        return ""

    def _read(self, reply: Any) -> Output:
        message = None if isinstance(reply, str) else reply
        text = self._text(reply)
        with _explained(_trouble(message)):
            value = self.parse_result([Generation(text, message)])
            self._require_its_end(message, text)
        return value

    def _require_its_end(self, reply: object, text: str) -> None:
        """Refuse a reply that was cut off, unless the program's own `max_tokens` asked for that."""
        if type(self).parse_result is not BaseOutputParser.parse_result:
            return  # It sees the whole message, and may judge for itself.
        if _trouble(reply) and "max_tokens" not in getattr(reply, "response_metadata", ()):
            problem = "What it holds is no answer. To use it all the same, read the message's text."
            raise OutputParserException(problem, llm_output=text)

    def _text(self, reply: Any) -> str:
        if isinstance(reply, str):
            return str(reply)
        if is_message(reply):
            return text_of(reply.content)
        raise TypeError(
            f"{self.get_name()} reads a message or text, but got {reprlib.repr(reply)} "
            f"({type(reply).__name__}). Is the model missing from the pipe?"
        )

    def _parses_as(self, kind: type[BaseOutputParser[Any]]) -> bool:
        """Whether no subclass has changed how `kind` parses."""
        return (type(self).parse, type(self).parse_result) == (kind.parse, kind.parse_result)

    def _build(self) -> Operations:
        def invoke(reply: object, scope: Scope, kwargs: Keywords) -> Output:
            return self._read(reply)

        # A user's `parse` may wait for something, so it stays off the event loop.
        return from_values(invoke, partial(in_thread, invoke))._replace(needs_thread=True)


class StrOutputParser(BaseOutputParser[str]):
    """The text of a reply. In a stream, the text of each chunk as it comes."""

    def parse(self, text: str) -> str:
        return text

    def _build(self) -> Operations:
        def read(reply: object) -> str:
            # A shortcut: most chunks are only text, and say nothing of how the reply ends.
            is_bare = type(reply) is str or _says_nothing_more(reply)
            return self._text(reply) if is_bare else self._read(reply)

        return chunk_by_chunk(read if self._parses_as(StrOutputParser) else self._read)


class _OfJson(BaseOutputParser[T]):
    """A parser for which no reply that was cut off will do, whatever the reason."""

    def _require_its_end(self, reply: object, text: str) -> None:
        if _trouble(reply):
            problem = "The JSON in it may be a draft, or the start of a longer value."
            raise OutputParserException(problem, llm_output=text)


class JsonOutputParser(_OfJson[Any]):
    """The JSON in a reply, which may be in a code fence or have prose around it.

    >>> JsonOutputParser().invoke('Sure! {"risk": "low"}')
    {'risk': 'low'}

    A stream gives the object as it grows, and raises at its end if the reply was cut off.
    `pydantic_object` only describes the format: to validate, use `PydanticOutputParser`.
    """

    pydantic_object: type | None = None

    def parse(self, text: str) -> Any:
        with _read_as(text, "JSON"):
            return json_text.read(text)

    def get_format_instructions(self) -> str:
        return _instructions(self.pydantic_object)

    def _build(self) -> Operations:
        if not self._parses_as(JsonOutputParser):
            return super()._build()
        return reading(self._read, partial(_GrowingJson, self))


class PydanticOutputParser(_OfJson[T]):
    """The JSON in a reply, validated as `pydantic_object`: a pydantic model or a `TypedDict`.

    A stream gives the one valid result, at its end.
    """

    pydantic_object: type[T]

    def __init__(self, *, pydantic_object: type[T], **fields: Any) -> None:
        RunnableSerializable.__init__(self, pydantic_object=pydantic_object, **fields)
        validator(pydantic_object)  # A type that cannot be validated is refused now.

    def parse(self, text: str) -> T:
        with _read_as(text, "JSON"):
            value = json_text.read(text)
        with _read_as(text, getattr(self.pydantic_object, "__name__", "valid value")):
            # As JSON, so that even a strict model takes text for a date or a list for a tuple.
            result: T = validator(self.pydantic_object).validate_json(json.dumps(value))
            # Where all fields have defaults, any object is valid, even an echo of the schema.
            taken = getattr(result, "model_fields_set", result)
            if isinstance(value, dict) and value and taken in (set(), {}):
                raise ValueError(f"none of its keys, {list(value)}, is a field")
        return result

    def get_format_instructions(self) -> str:
        return _instructions(self.pydantic_object)

    @property
    def OutputType(self) -> Any:
        return self.pydantic_object


def _says_nothing_more(reply: object) -> bool:
    about = getattr(reply, "response_metadata", None)
    return not (about or getattr(reply, "additional_kwargs", None))


def _trouble(reply: Any) -> str | None:
    """What the server says of a reply that it did not finish."""
    if refusal := getattr(reply, "additional_kwargs", {}).get("refusal"):
        return f"The model refused: {refusal}"
    if reason := cut_short(getattr(reply, "response_metadata", None)):
        remedy = " Raise max_tokens." if reason in OUT_OF_TOKENS else ""
        return f"The reply was cut off, for the reason {reason!r}.{remedy}"
    return None


@contextmanager
def _explained(trouble: str | None) -> Iterator[None]:
    """If parsing fails, say first what the server gave as the cause."""
    try:
        yield
    except OutputParserException as error:
        if trouble:
            error.args = (f"{trouble}\n{error}",)
        raise


@contextmanager
def _read_as(text: str, what: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, RecursionError) as error:
        why = "it is nested too deeply" if isinstance(error, RecursionError) else error
        shown = text if len(text) <= 400 else f"{text[:200]} ... {text[-200:]}"
        problem = f"Cannot read the reply as {what}: {why}\nThe reply: {shown!r}"
        raise OutputParserException(problem, llm_output=text) from error


def _instructions(kind: type | None) -> str:
    if kind is None:
        return "Reply with one JSON object and nothing else."
    return (
        "Reply with one JSON value and nothing else. It must be valid under the JSON Schema "
        "below. Fill in real values: do not repeat the schema.\n"
        f"```json\n{json.dumps(json_schema(kind), ensure_ascii=False)}\n```"
    )


# Streaming JSON.

_GROWTH: Final = 512
"""A reply is read again once it has grown by this part of its length, so the time is linear."""
_IDLE_GROWTH: Final = 64
"""The same while there is no news, as amid long prose."""


class _GrowingJson:
    """The snapshots of one streamed reply. Each method gives one, or none if there is no news."""

    def __init__(self, parser: JsonOutputParser) -> None:
        self._parser = parser
        self._text = StringIO(newline="")
        self._due = 0  # The length past which the text is read again.
        self._last: tuple[Any, ...] = ()  # The last snapshot, in a tuple since it may be `None`.
        self._troubled: list[Any] = []  # The chunks that say the reply was cut off or refused.

    def add(self, chunk: object) -> tuple[Any, ...]:
        self._text.write(self._parser._text(chunk))
        if _trouble(chunk):
            self._troubled.append(chunk)
        if (length := self._text.tell()) <= self._due:
            return ()
        value = json_text.growing(self._text.getvalue())
        news = () if value is None else self._news(value)
        is_idle = not news and length >= _GROWTH
        self._due = length + length // (_IDLE_GROWTH if is_idle else _GROWTH)
        return news

    def finish(self) -> tuple[Any, ...]:
        text = self._text.getvalue()
        troubled = add(self._troubled)
        with _explained(_trouble(troubled)):
            value = self._parser.parse(text)
            self._parser._require_its_end(troubled, text)
        if self._last and repr(self._last[0]) != repr(value):  # 1, 1.0 and True are equal.
            self._last = ()
        return self._news(value)

    def _news(self, value: object) -> tuple[Any, ...]:
        if self._last == (value,):
            return ()
        self._last = (snapshot(value),)
        return self._last
