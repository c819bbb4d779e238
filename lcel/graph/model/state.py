"""A graph's state: its keys, how writes to each are merged, and how a node sees it."""

from __future__ import annotations

import reprlib
from collections import abc
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from difflib import get_close_matches
from typing import (
    Annotated,
    Any,
    ClassVar,
    Final,
    NamedTuple,
    NotRequired,
    Required,
    TypeAlias,
    get_args,
    get_origin,
    get_type_hints,
)

from typing_extensions import is_typeddict

from lcel.graph.model.commands import START, InvalidUpdateError, Target
from lcel.graph.model.messages import add_messages, identified
from lcel.llm.messages import is_message
from lcel.runtime.functions import takes

Values: TypeAlias = Mapping[str, Any]
Writes: TypeAlias = Sequence[tuple[str, Any]]

_REMAINING: Final = "The supersteps left before the recursion_limit."
RemainingSteps: TypeAlias = Annotated[int, _REMAINING]
"""The annotation of a key that the graph fills in, so that a node can stop in time."""

_CONCRETE: Final[dict[object, type]] = {
    **dict.fromkeys((abc.Sequence, abc.MutableSequence), list),
    **dict.fromkeys((abc.Mapping, abc.MutableMapping), dict),
    **dict.fromkeys((abc.Set, abc.MutableSet), set),
}


class Result(NamedTuple):
    """What a finished task wrote, where it said to go, and where its node's routers did."""

    node: str
    writes: Writes = ()
    goto: Sequence[Target] = ()
    routed: Sequence[Target] = ()


class Key(NamedTuple):
    reducer: Callable[[Any, Any], Any] | None = None
    kind: Any = None
    counts_steps: bool = False


def _key(name: str, hint: Any) -> Key:
    notes: list[Any] = []
    while (origin := get_origin(hint)) in (Annotated, Required, NotRequired):
        hint, *more = get_args(hint)
        notes += more
    reducer = next((n for n in notes if callable(n) and not isinstance(n, type)), None)
    if reducer is not None and not takes(reducer, 2):
        raise ValueError(f"The reducer of {name!r} must take two values: the old and the new.")
    return Key(reducer, _CONCRETE.get(origin or hint, origin or hint), _REMAINING in notes)


def is_state_class(kind: object) -> bool:
    marks = ("__dataclass_fields__", "model_fields", "_field_defaults")
    return is_typeddict(kind) or (isinstance(kind, type) and any(hasattr(kind, m) for m in marks))


class State(dict[str, Any]):
    """The state as a node or a router sees it."""

    __slots__ = ("reader",)
    reader: str

    def __missing__(self, key: str) -> Any:
        raise KeyError(
            f"{self.reader} reads the key {key!r}, which nothing has written yet: the state has "
            f"{list(self)}. Give it in the input, write it earlier, or use state.get({key!r})."
        )


class Output(dict[str, Any]):
    """What a subgraph gives. The graph around it takes the keys that both have."""


class Schema:
    """The keys of a `TypedDict`, a dataclass, a `NamedTuple` or a pydantic model."""

    def __init__(self, kind: Any) -> None:
        if not is_state_class(kind):
            raise TypeError(
                f"Got {kind!r} as a state, but a graph must know its keys. "
                "Declare them in a TypedDict, and pass that class."
            )
        self.kind, self._is_dict = kind, is_typeddict(kind)
        hints = get_type_hints(kind, include_extras=True)
        names = getattr(kind, "model_fields", hints)
        self.keys = {n: _key(n, hints[n]) for n in names if get_origin(hints[n]) is not ClassVar}
        self._names = frozenset(self.keys)
        self._counters = [name for name, key in self.keys.items() if key.counts_steps]

    def pick(self, values: Values) -> dict[str, Any]:
        return {name: values[name] for name in self.keys if name in values}

    def view(self, values: Values, reader: str, remaining: int) -> Any:
        state = State(values if self._names.issuperset(values) else self.pick(values))
        state.reader = reader
        for name in self._counters:
            state[name] = remaining
        return state if self._is_dict else self.kind(**state)


class Keys(dict[str, Key]):
    """All the keys of a graph: those of its state, and any that some nodes keep to themselves."""

    def include(self, schema: Schema) -> None:
        for name, key in schema.keys.items():
            known = self.setdefault(name, key)
            if known.reducer is None:
                self[name] = key
            elif key.reducer not in (None, known.reducer):
                raise ValueError(f"{name!r} has another reducer in {schema.kind.__name__}.")

    def initial(self) -> dict[str, Any]:
        """A key with a reducer starts empty, if its type has an empty value."""
        values = {}
        for name, key in self.items():
            with suppress(TypeError, ValueError):
                if key.reducer is not None:
                    values[name] = key.kind()
        return values

    def writes(self, writer: str, update: Any) -> Writes:
        """The keys and values of an update, checked."""
        writes = []
        for name, value in (update if type(update) is dict else as_row(writer, update)).items():
            if name in self:
                # Ids are given now, so that a router and the next superstep see the same ones.
                is_chat = self[name].reducer is add_messages
                writes.append((name, identified(value) if is_chat else value))
            elif type(update) is not Output:
                raise InvalidUpdateError(
                    f"{_called(writer)} writes {name!r}, which is not a key of the state. "
                    + choices(name, self)
                )
        return writes

    def merged(self, values: Values, results: Iterable[Result]) -> Values:
        """`values` after the writes of each result, in order."""
        merged = {**values}
        writers: dict[str, str] = {}
        for writer, writes, _, _ in results:
            for name, value in writes:
                reducer = self[name].reducer
                if reducer is None and name in writers:
                    raise InvalidUpdateError(
                        f"{name!r} is written by both {writers[name]!r} and {writer!r} in one "
                        "superstep. To keep both, give it a reducer: Annotated[list, operator.add]."
                    )
                if reducer is not None and name in merged:
                    old = merged[name]
                    shared = name not in writers and type(old) in (list, dict, set)
                    value = reducer(old.copy() if shared else old, value)  # It may work in place.
                merged[name], writers[name] = value, writer
        return merged


def as_row(writer: str, update: Any) -> Values:
    if isinstance(update, dict | Mapping) and not is_message(update):
        return update
    if update is None:
        return {}
    if is_state_class(type(update)) and not is_message(update):
        return {name: getattr(update, name) for name in Schema(type(update)).keys}
    raise InvalidUpdateError(
        f"{_called(writer)} gives {reprlib.repr(update)} ({type(update).__name__}), but an update "
        "is a dict of the keys to change, such as {'messages': [reply]}, or a Command, or None."
    )


def _called(writer: str) -> str:
    return "The input" if writer == START else f"Node {writer!r}"


def choices(wrong: object, known: Iterable[object]) -> str:
    """What to write in place of a name that is not among the `known`."""
    names = list(known)
    near = get_close_matches(str(wrong), map(str, names), 1)
    return f"Did you mean {near[0]!r}?" if near else f"Use one of {names}."
