"""A graph's state: its keys, how writes to each are merged, and how a node sees it."""

from __future__ import annotations

import operator
import reprlib
from collections import abc
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from copy import copy, deepcopy
from dataclasses import KW_ONLY, MISSING
from difflib import get_close_matches
from typing import (
    Annotated,
    Any,
    ClassVar,
    Final,
    ForwardRef,
    NamedTuple,
    NotRequired,
    Required,
    TypeAlias,
    get_args,
    get_origin,
)

from typing_extensions import is_typeddict

from lcel.base.signatures import Unknown, type_hints
from lcel.concurrency.locations import locate
from lcel.graph.model.chats import Chat, WithChats, chats_of, with_chats
from lcel.graph.model.commands import START, InvalidUpdateError, Overwrite, Target, adopted
from lcel.graph.model.copies import ATOMS, own_copy
from lcel.graph.model.lending import State, untwinned
from lcel.graph.model.messages import add_messages, identified
from lcel.llm.messages import BaseMessage, is_message
from lcel.runtime.functions import takes

Values: TypeAlias = Mapping[str, Any]
Writes: TypeAlias = Sequence[tuple[str, Any]]
Sieve: TypeAlias = Callable[[Values], Iterable[tuple[str, Any]]]
"""From an update to the writes that it stands for."""

_PURE: Final = (operator.add, operator.or_, add_messages)
"""The reducers that are known to leave the old value as it is."""

_REMAINING: Final = "The supersteps left before the recursion_limit."
RemainingSteps: TypeAlias = Annotated[int, _REMAINING]
"""The annotation of a key that the graph fills in, so that a node can stop in time."""

_CONCRETE: Final[dict[object, type]] = {
    **dict.fromkeys((abc.Sequence, abc.MutableSequence), list),
    **dict.fromkeys((abc.Mapping, abc.MutableMapping), dict),
    **dict.fromkeys((abc.Set, abc.MutableSet), set),
}


class TaskResult(NamedTuple):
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
    for note in notes:
        _require_usable(name, note)
    reducer = next((n for n in notes if callable(n) and not isinstance(n, type)), None)
    if reducer is not None and not takes(reducer, 2):
        raise ValueError(f"The reducer of {name!r} must take two values: the old and the new.")
    kind = None if isinstance(hint, Unknown) else origin or hint
    return Key(reducer, _CONCRETE.get(kind, kind), _REMAINING in notes)


def _require_usable(name: str, note: object) -> None:
    if isinstance(note, Unknown | ForwardRef):
        raise NameError(f"The key {name!r} may have a reducer in {note}, which is not defined.")
    kind = note if isinstance(note, type) else type(note)
    if any(each.__module__.startswith("langgraph.") for each in kind.__mro__):
        raise TypeError(
            f"The key {name!r} has LangGraph's {kind.__name__}, but lcel has no channels. Give it "
            "a reducer, as in Annotated[list, operator.add], or use lcel.graph.RemainingSteps."
        )


def is_state_class(kind: object) -> bool:
    kind = get_origin(kind) or kind
    marks = ("__dataclass_fields__", "model_fields", "_field_defaults")
    return is_typeddict(kind) or (isinstance(kind, type) and any(hasattr(kind, m) for m in marks))


class SubgraphOutput(dict[str, Any]):
    """What a subgraph gives. The graph around it takes the keys that both have."""

    stands_for: Mapping[str, tuple[object, Sequence[object]]] = {}
    """For each of those, its value, and what to write in place of that."""


class Schema:
    """The keys of a `TypedDict`, a dataclass, a `NamedTuple` or a pydantic model."""

    def __init__(self, kind: Any) -> None:
        if not is_state_class(kind):
            raise TypeError(
                f"Got {kind!r} as a state, but a graph must know its keys. "
                "Declare them in a TypedDict, and pass that class."
            )
        self.kind: Any = kind
        self._class = get_origin(kind) or kind
        self.is_dict: bool = is_typeddict(self._class)
        self._fields: Mapping[str, Any] = getattr(self._class, "model_fields", {})
        self.has_rules: bool = bool(self._fields)
        hints = type_hints(self._class)
        self.keys: dict[str, Key] = {
            name: _key(name, hints[name])
            for name in self._fields or hints
            if (get_origin(hints[name]) or hints[name]) not in (ClassVar, KW_ONLY)
        }
        self._declared: Mapping[str, Any] = getattr(self._class, "__dataclass_fields__", {})
        self._set_later = [name for name, field in self._declared.items() if not field.init]
        self._names = frozenset(self.keys)
        self._counters = [name for name, key in self.keys.items() if key.counts_steps]

    def pick(self, values: Values) -> dict[str, Any]:
        return {name: values[name] for name in self.keys if name in values}

    def view(self, values: Values, reader: str, remaining: int) -> Any:
        state = State(values if self._names.issuperset(values) else self.pick(values))
        state.reader = reader
        for name in self._counters:
            state[name] = remaining
        return state if self.is_dict else self._built(state)

    def _built(self, state: dict[str, Any]) -> Any:
        if self._fields:
            return self._class.model_validate(state, by_name=True, by_alias=False)
        later = {name: state.pop(name) for name in self._set_later if name in state}
        built = self._class(**state)
        for name, value in later.items():
            object.__setattr__(built, name, value)
        return built

    def by_name(self, row: Values) -> Values:
        """An input, which may call a pydantic model's fields by their aliases."""
        names = {field.alias: name for name, field in self._fields.items() if field.alias}
        if not names:
            return row
        return {key if key in self.keys else names.get(key, key): row[key] for key in row}

    def seeds(self, input: Values) -> Values:
        """The defaults that a thread keeps: a reducer's first value, and any that is made anew."""
        seeds = {}
        for name, field in {**self._declared, **self._fields}.items():
            if name in input or name not in self.keys:
                continue
            make = None if field.default_factory is MISSING else field.default_factory
            if make not in (None, list, dict, set) and takes(make, 0):
                seeds[name] = make()
            elif not make and self.keys[name].reducer and _has_default(field):
                seeds[name] = deepcopy(field.default)
        return seeds

    def check(
        self, keys: Keys, values: Values, results: Sequence[TaskResult], is_all: bool = True
    ) -> None:
        """Raise if a pydantic model refuses what `results` write, before that is saved.

        A rule on several fields applies only if this `is_all` that is written in one go.
        """
        if not self.has_rules:
            return
        written = {name for result in results for name, _ in result.writes} & self._names
        if not written:
            return
        state = self.pick(keys.merged(values, results))
        try:
            self._built(state)
        except ValueError as refusal:
            places = [each["loc"] for each in getattr(refusal, "errors", list)()]
            if any(place[0] in written if place else is_all for place in places):
                raise


def _has_default(field: Any) -> bool:
    required = field.is_required() if hasattr(field, "is_required") else field.default is MISSING
    return not required and field.default is not None


class Keys(dict[str, Key]):
    """All the keys of a graph: those of its state, and any that some nodes keep to themselves."""

    def include(self, schema: Schema) -> None:
        for name, key in schema.keys.items():
            known = self.setdefault(name, key)
            if known.reducer is None:
                self[name] = key
            elif key.reducer not in (None, known.reducer):
                raise ValueError(f"{name!r} has another reducer in {schema.kind.__name__}.")

    def totals(self) -> list[str]:
        """The keys whose reducer may add up numbers or texts. A flag cannot be counted twice."""
        others = (list, dict, set, bool)
        return [name for name, key in self.items() if key.reducer and key.kind not in others]

    def initial(self) -> dict[str, Any]:
        """A key with a reducer starts empty, if its type has an empty value."""
        values = {}
        for name, key in self.items():
            with suppress(TypeError, ValueError):
                if key.reducer is not None:
                    values[name] = key.kind()
        return values

    def writes(self, writer: str, update: Any, sieve: Sieve | None = None) -> Writes:
        """The keys and values of an update, checked."""
        writes = []
        row = update if type(update) is dict else as_row(writer, update)
        for name, value in row.items() if sieve is None else sieve(row):
            if type(value) not in ATOMS:
                value = adopted(untwinned(value))
            if type(value) is dict and "__overwrite__" in value and len(value) == 1:
                value = Overwrite(value["__overwrite__"])
            if name in self:
                # Ids are given now, so that a router and the next superstep see the same ones.
                is_chat = self[name].reducer is add_messages
                writes.append((name, _identified(value) if is_chat else value))
            elif type(update) is not SubgraphOutput:
                raise InvalidUpdateError(
                    f"{_called(writer)} writes {name!r}, which is not a key of the state. "
                    + choices(name, self)
                )
        return writes

    def merged(self, values: Values, results: Iterable[TaskResult]) -> Values:
        """`values` after the writes of each result, in order."""
        merged = {**values}
        writers: dict[str, str] = {}
        overwritten: tuple[str, ...] = ()
        chats: dict[str, Chat] = {}
        for result in results:
            writer = result.node
            for name, value in result.writes:
                reducer = self[name].reducer
                if type(value) is Overwrite:
                    if name in overwritten:
                        raise InvalidUpdateError(f"{name!r} gets two Overwrites in one superstep.")
                    overwritten, value = (*overwritten, name), value.value
                    if reducer is not None:
                        merged[name], writers[name] = copy(value), writer
                        chats.pop(name, None)
                        continue
                elif reducer is not None and name in overwritten:
                    continue  # An overwrite wins, whichever task comes first.
                if reducer is None and name in writers:
                    raise InvalidUpdateError(
                        f"{name!r} is written by both {writers[name]!r} and {writer!r} in one "
                        "superstep. To keep both, give it a reducer: Annotated[list, operator.add]."
                    )
                if reducer is not None and name in merged:
                    try:
                        if reducer is add_messages:
                            if name not in chats:
                                chats[name] = Chat.of(merged[name], chats_of(values).get(name))
                            chats[name].add(value)
                        else:
                            value = _reduced(reducer, merged[name], value, name in writers)
                    except Exception as error:
                        locate(error, f"the reducer of {name!r}, on what {writer!r} wrote")
                        raise
                elif reducer is not None and reducer not in _PURE:
                    value = own_copy(value)  # It is the old value of the next write.
                elif reducer is operator.add and type(value) is list:
                    value = value[:]
                merged[name], writers[name] = value, writer
        if not chats and type(values) is not WithChats:
            return merged
        for name, chat in chats.items():
            merged[name] = chat.as_list()
        return with_chats(merged, {**chats_of(values), **chats})


def _reduced(reducer: Callable[[Any, Any], Any], old: Any, new: Any, is_ours: bool) -> Any:
    """`old` `is_ours` if an earlier write of this superstep has made it."""
    if is_ours and reducer is operator.add and type(old) is type(new) is list:
        old += new  # A copy for each of many `Send`s would take quadratic time.
        return old
    if not is_ours and reducer not in _PURE:
        old = own_copy(old)  # The reducer may change it in place.
    return reducer(old, new)


def _identified(value: Any) -> object:
    return Overwrite(identified(value.value)) if type(value) is Overwrite else identified(value)


def unset_fields(model: Any) -> set[str]:
    """Those of a pydantic model that nobody has set, nor changed in place."""
    fields = getattr(type(model), "model_fields", {})
    return {
        name
        for name in fields.keys() - getattr(model, "model_fields_set", ())
        if getattr(model, name)
        == fields[name].get_default(call_default_factory=True, validated_data=vars(model))
    }


def as_row(writer: str, update: Any) -> Values:
    if isinstance(update, dict | Mapping) and not is_message(update):
        return update
    if update is None:
        return {}
    if is_state_class(type(update)) and not isinstance(update, BaseMessage):
        names, unset = Schema(type(update)).keys, unset_fields(update)
        return {name: getattr(update, name) for name in names if name not in unset}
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
