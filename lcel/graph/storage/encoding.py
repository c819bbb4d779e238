"""Values as tagged JSON. Loading calls only what the program itself has registered."""

from __future__ import annotations

import json
import math
import sys
from collections.abc import Callable
from enum import Enum
from functools import cache, partial
from importlib import import_module
from typing import Any, Final, NamedTuple, TypeAlias, TypeVar

from lcel.base.chunks import AddableDict, Snapshot
from lcel.base.frozen import ReadOnlyDict, ReadOnlyList
from lcel.graph.model.lending import TWINS, LendingState, untwinned
from lcel.graph.model.schemas import State, is_state_class
from lcel.graph.model.state import SubgraphOutput
from lcel.graph.storage import classes
from lcel.llm import chunks, messages

T = TypeVar("T")
Json: TypeAlias = Any

TAG: Final = "$"
MAX_NESTING: Final = 100


class StorageError(ValueError):
    """A value cannot be stored, or what is stored cannot be read."""


class _Refused(Exception):
    """Its arguments are the problem, and then the keys that lead to it, innermost first."""


class _Type(NamedTuple):
    kind: type
    name: str
    dump: Callable[[Any], object]
    load: Callable[[Any], object]


_by_kind: Final[dict[type, _Type]] = {}
_by_name: Final[dict[str, _Type]] = {}


def register_type(
    kind: type[T],
    name: str | None = None,
    *,
    dump: Callable[[T], object] | None = None,
    load: Callable[[Any], T] | None = None,
) -> type[T]:
    """Let values of `kind` be stored, under `name` or else that of the class. It can decorate.

    An enum, a dataclass, a `NamedTuple` or a pydantic model needs nothing more. For another class,
    `dump` gives something that can be stored, and `load` makes the value from that again.
    """
    if dump is None or load is None:
        if dump or load or not (issubclass(kind, Enum) or is_state_class(kind)):
            raise TypeError(f"To register {kind.__name__}, pass both dump= and load= functions.")
        dump, load = _converters(kind)
    name = name or kind.__name__
    other = _by_name[name].kind if name in _by_name else kind
    # A notebook or a reload defines a class again, and the new one then takes the name over.
    is_redefined = (other.__module__, other.__qualname__) == (kind.__module__, kind.__qualname__)
    if name in ("dict", "object") or not is_redefined:
        raise ValueError(f"The name {name!r} is taken. Write register_type({name}, 'my.{name}').")
    _by_kind[kind] = _by_name[name] = _Type(kind, name, dump, load)
    return kind


def _converters(kind: Any) -> tuple[Callable[[Any], object], Callable[[Any], Any]]:
    if issubclass(kind, Enum):
        return lambda member: member.value, kind
    if hasattr(kind, "model_construct"):
        return classes.dump_model, partial(classes.load_model, kind)
    if issubclass(kind, tuple):
        return classes.dump_tuple, partial(classes.load_tuple, kind)
    return classes.dump_dataclass, partial(classes.load_dataclass, kind)


class Codec(NamedTuple):
    """Without `keep`, a value of an unknown type is refused. With it, what that gives is stored."""

    keep: Callable[[object], Json] | None = None
    fetch: Callable[[Json], object] | None = None

    def encode(self, value: object, where: str) -> Json:
        """`where` names the value in an error."""
        try:
            return self._encoded(value, 0)
        except _Refused as refused:
            problem, *keys = refused.args
            if keys:
                where += ", at " + "".join(f"[{key!r}]" for key in keys[::-1][:5])
            raise StorageError(f"{where} {problem}") from None

    def _encoded(self, value: Any, depth: int) -> Json:
        kind = type(value)
        if kind in _PLAIN or (kind in (int, float) and _fits(value)):
            return value
        if depth >= MAX_NESTING:
            raise _Refused(f"contains itself, or is nested over {MAX_NESTING} deep.")
        if kind is list or kind is ReadOnlyList:
            return [self._encoded(item, depth + 1) for item in value]
        if kind in _DICTS:
            return self._encoded_dict(value, depth)
        if isinstance(value, Snapshot):
            return self._encoded(value._plain(), depth)
        if kind in TWINS:
            return untwinned(value)
        return self._tagged(value, depth)

    def _encoded_dict(self, value: dict[Any, Any], depth: int) -> Json:
        if TAG in value or not _TEXT.issuperset(map(type, value)):
            # JSON has only texts as keys, and a key "$" would pass for a tag. So store pairs.
            return {TAG: "dict", "v": self._encoded([*map(list, value.items())], depth)}
        encoded = {}
        for key, item in value.items():
            try:
                # Most items are texts, which are spared the call.
                encoded[key] = item if type(item) is str else self._encoded(item, depth + 1)
            except _Refused as refused:
                refused.args += (key,)
                raise
        return encoded

    def _tagged(self, value: object, depth: int) -> Json:
        kind = type(value)
        if known := _find(_by_kind, kind):
            try:
                content = known.dump(value)
            except StorageError as refusal:  # The type is known, but not this value of it.
                if self.keep is None:
                    raise _Refused(f"holds {refusal}") from None
            else:
                return {TAG: known.name, "v": self._encoded(content, depth + 1)}
        if self.keep is not None:
            return {TAG: "object", "v": self.keep(value)}
        raise _Refused(
            f"holds a {kind.__name__}, which cannot be stored. Use plain data, or call "
            f"register_type({kind.__name__}). A client or a connection belongs in the context."
        )

    def decode(self, data: Json) -> Any:
        if type(data) is list:
            return [*map(self.decode, data)]
        if type(data) is not dict:
            return data
        if TAG not in data:
            decoded = {}
            for key, item in data.items():
                decoded[key] = item if type(item) is str else self.decode(item)
            return decoded
        name = data[TAG]
        content = self.decode(data["v"])
        if name == "dict":
            return dict(content)
        if name == "object" and self.fetch is not None:
            return self.fetch(content)
        if known := _find(_by_name, name):
            return known.load(content)
        raise StorageError(
            f"The stored data has a value of the type {name!r}, which this program has not "
            "registered. Call register_type for it, or import the library that it comes from."
        )


def encode_value(value: object) -> str:
    """`value` as the JSON text that the built-in stores keep. It may raise `StorageError`.

    >>> encode_value({"size": (2, 3)})
    '{"size": {"$": "tuple", "v": [2, 3]}}'
    """
    return json.dumps(Codec().encode(value, "The value"))


def decode_value(text: str | bytes) -> Any:
    """The value that `encode_value` gave `text` for."""
    return Codec().decode(json.loads(text))


_TEXT: Final = frozenset({str})
_PLAIN: Final = frozenset({str, bool, type(None)})
_DICTS: Final = frozenset({dict, ReadOnlyDict, AddableDict, State, LendingState, SubgraphOutput})


def _fits(number: float) -> bool:
    """Whether every reader of JSON takes this number."""
    return math.isfinite(number) if type(number) is float else abs(number) < 2**63


def _find(registry: dict[Any, _Type], key: object) -> _Type | None:
    # LangChain is slow to import, so its types are added only if the program has done that.
    if key not in registry and "langchain_core" in sys.modules:
        _register_langchains()
    return registry.get(key)


@cache
def _register_langchains() -> None:
    theirs = import_module("langchain_core.messages")
    kinds = [getattr(theirs, kind.__name__) for kind in MESSAGES]
    for kind in (*kinds, theirs.ChatMessage, import_module("langchain_core.documents").Document):
        register_type(kind, f"langchain.{kind.__name__}")
    text = type(theirs.AIMessage("").text)  # Their `message.text` is of a subclass of `str`.
    if text is not str and issubclass(text, str):
        register_type(text, "langchain.text", dump=str.__str__, load=text)


MESSAGES: Final = (
    *(messages.SystemMessage, messages.HumanMessage, messages.AIMessage),
    *(messages.ToolMessage, messages.RemoveMessage, chunks.AIMessageChunk),
)
