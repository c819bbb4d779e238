"""A graph's keys, and what may be written to them."""

from __future__ import annotations

import reprlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from difflib import get_close_matches
from typing import Any, Final, NamedTuple, TypeAlias

from lcel.graph.model.commands import START, InvalidUpdateError, Overwrite, Target, adopted
from lcel.graph.model.copies import ATOMS
from lcel.graph.model.lending import untwinned
from lcel.graph.model.merging import Merge
from lcel.graph.model.messages import add_messages, identified
from lcel.graph.model.schemas import Key, Schema, Values, is_state_class, unset_fields
from lcel.llm.messages import BaseMessage, is_message

Writes: TypeAlias = Sequence[tuple[str, Any]]
Sieve: TypeAlias = Callable[[Values], Iterable[tuple[str, Any]]]
"""From an update to the writes that it stands for."""

EDIT: Final = "<update_state>"
"""The writer of an edit that is made as no node."""


class TaskResult(NamedTuple):
    """What a finished task wrote, where it said to go, and where its node's routers did."""

    node: str
    writes: Writes = ()
    goto: Sequence[Target] = ()
    routed: Sequence[Target] = ()


class SubgraphOutput(dict[str, Any]):
    """What a subgraph gives. The graph around it takes the keys that both have."""

    stands_for: Mapping[str, tuple[object, Sequence[object]]] = {}
    """For each of those, its value, and what to write in place of that."""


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
            if name not in self:
                if type(update) is SubgraphOutput:  # It may have keys that are its own.
                    continue
                raise InvalidUpdateError(
                    f"{_called(writer)} writes {name!r}, which is not a key of the state. "
                    + choices(name, self)
                )
            if type(value) not in ATOMS:
                value = _as_ours(value)
            if self[name].reducer is add_messages:
                # Ids are given now, so that a router and the next superstep see the same ones.
                value = _identified(value)
            writes.append((name, value))
        return writes

    def merged(self, values: Values, results: Sequence[TaskResult]) -> Values:
        """`values` after the writes of each result, in order."""
        # The short way, for one task that only puts new values under some keys.
        if len(results) == 1 and type(values) is dict:
            new: dict[str, Any] = {}
            for name, value in results[0].writes:
                if self[name].reducer is not None or type(value) is Overwrite or name in new:
                    break
                new[name] = value
            else:
                return values | new
        merge = Merge(self, values)
        for result in results:
            for name, value in result.writes:
                merge.write(result.node, name, value)
        return merge.result()


def _as_ours(value: Any) -> Any:
    """Without twins, and with LangGraph's two ways to write an `Overwrite` as lcel's."""
    value = adopted(untwinned(value))
    if type(value) is dict and "__overwrite__" in value and len(value) == 1:
        return Overwrite(value["__overwrite__"])
    return value


def _identified(value: Any) -> object:
    return Overwrite(identified(value.value)) if type(value) is Overwrite else identified(value)


def as_row(writer: str, update: Any) -> Values:
    """An update as a dict. A message is a dict or a model too, but is returned only by a slip."""
    if isinstance(update, dict | Mapping) and not is_message(update):
        return update
    if update is None:
        return {}
    if is_state_class(type(update)) and not isinstance(update, BaseMessage):
        names = Schema(type(update)).keys
        unset = unset_fields(update)
        return {name: getattr(update, name) for name in names if name not in unset}
    raise InvalidUpdateError(
        f"{_called(writer)} gives {reprlib.repr(update)} ({type(update).__name__}), but an update "
        "is a dict of the keys to change, such as {'messages': [reply]}, or a Command, or None."
    )


def _called(writer: str) -> str:
    if writer == START:
        return "The input"
    if writer == EDIT:
        return "The edit"
    return f"Node {writer!r}"


def choices(wrong: object, known: Iterable[object]) -> str:
    """What to write in place of a name that is not among the `known`."""
    names = list(known)
    near = get_close_matches(str(wrong), map(str, names), 1)
    return f"Did you mean {near[0]!r}?" if near else f"Use one of {names}."
