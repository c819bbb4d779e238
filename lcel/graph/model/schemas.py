"""A state's class: the keys that it declares, and the state as a node sees it."""

from __future__ import annotations

from collections import abc
from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import KW_ONLY, MISSING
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

from lcel.base.hints import Unknown, field_hints
from lcel.runtime.functions import takes

Values: TypeAlias = Mapping[str, Any]

_REMAINING: Final = "The supersteps left before the recursion_limit."
RemainingSteps: TypeAlias = Annotated[int, _REMAINING]
"""The annotation of a key that the graph fills in, so that a node can stop in time."""

# A key that is declared as one of these starts as an empty list, dict or set.
_CONCRETE: Final[dict[object, type]] = {
    **dict.fromkeys((abc.Sequence, abc.MutableSequence), list),
    **dict.fromkeys((abc.Mapping, abc.MutableMapping), dict),
    **dict.fromkeys((abc.Set, abc.MutableSet), set),
}


class State(dict[str, Any]):
    """The state as a node or a router sees it."""

    __slots__ = ("reader",)
    reader: str

    def __missing__(self, key: str) -> Any:
        raise KeyError(
            f"{self.reader} reads the key {key!r}, which nothing has written yet: the state has "
            f"{list(self)}. Give it in the input, write it earlier, or use state.get({key!r})."
        )


class Key(NamedTuple):
    """What a field's annotation says."""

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
    # A class among the notes is a marker of some other library, though it can be called.
    functions = [note for note in notes if callable(note) and not isinstance(note, type)]
    reducer = functions[0] if functions else None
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
        hints = field_hints(self._class)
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
        """The state for a node or a router. Errors call that the `reader`."""
        state = State(values if self._names.issuperset(values) else self.pick(values))
        state.reader = reader
        for name in self._counters:
            state[name] = remaining
        return state if self.is_dict else self._built(state)

    def _built(self, state: dict[str, Any]) -> Any:
        if self._fields:
            return self._class.model_validate(state, by_name=True, by_alias=False)
        # A dataclass's field with `init=False` is no argument, and its class may be frozen.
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
        names |= {name: name for name in self.keys}  # A name wins over another field's alias.
        return {names.get(key, key): value for key, value in row.items()}

    def seeds(self, input: Values) -> Values:
        """The defaults that a thread keeps: a reducer's first value, and any that is made anew."""
        seeds = {}
        for name, field in {**self._declared, **self._fields}.items():
            if name in input or name not in self.keys:
                continue
            make = None if field.default_factory is MISSING else field.default_factory
            # An id or a time would otherwise be drawn again for each node that sees the state.
            if make not in (None, list, dict, set) and takes(make, 0):
                seeds[name] = make()
            elif not make and self.keys[name].reducer and _has_default(field):
                seeds[name] = deepcopy(field.default)
        return seeds

    def validate(self, values: Values, written: set[str], is_all: bool) -> None:
        """Raise if a pydantic model refuses `values` for the sake of a key that was `written`.

        A rule on several fields applies only if that `is_all` that is written in one go.
        """
        try:
            self._built(self.pick(values))
        except ValueError as refusal:
            # Other fields may be missing so far, since a later node writes them.
            for problem in getattr(refusal, "errors", list)():
                place = problem["loc"]  # It is empty for a rule on several fields.
                is_to_blame = place[0] in written if place else is_all
                if is_to_blame:
                    raise


def _has_default(field: Any) -> bool:
    required = field.is_required() if hasattr(field, "is_required") else field.default is MISSING
    return not required and field.default is not None


def unset_fields(model: Any) -> set[str]:
    """The fields of a pydantic model that nobody has set, nor changed in place."""
    fields = getattr(type(model), "model_fields", {})
    return {
        name
        for name in fields.keys() - getattr(model, "model_fields_set", ())
        if getattr(model, name)
        == fields[name].get_default(call_default_factory=True, validated_data=vars(model))
    }
