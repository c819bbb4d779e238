"""What a node has written, of all that it hands over.

A subgraph's output is its whole state, and many a node hands back the state that it was given.
Written as they are, both would count again what the graph already has, and undo its edits.
"""

from __future__ import annotations

import operator
from collections.abc import Collection, Iterator, Mapping, Sequence
from copy import copy
from functools import reduce
from typing import Any, Final, NamedTuple

from lcel.graph.model.commands import START, Overwrite
from lcel.graph.model.copies import added, detached, is_same
from lcel.graph.model.lending import LendingState
from lcel.graph.model.messages import REMOVE_ALL_MESSAGES, add_messages, identified
from lcel.graph.model.schemas import Values
from lcel.graph.model.state import Keys, SubgraphOutput, Writes, as_row

_CONTAINERS: Final = (list, dict, set)
_APPENDING: Final = (operator.add, operator.iadd, add_messages)
_NOTHING: Final = object()


class Visit(NamedTuple):
    """One call of a subgraph."""

    keys: Keys
    given: Values
    """Its input, as the node has passed it this time."""
    start: Values
    """Its input, as it was before any pause."""
    writes: Writes
    """All that it has written since."""
    changed: Collection[str]
    """The keys of `start` whose containers are now otherwise, be it by a change in place."""
    remembers: bool


class Handover:
    """Sifts the updates of one attempt at a task. `values` is the state of its superstep."""

    is_sifted: bool = False
    """Whether any write is other than the node gave it."""
    touched: tuple[str, ...] = ()
    """The keys that are no write, but that the node may have changed in place."""
    _given: object = None
    _outputs: tuple[SubgraphOutput, ...] = ()

    def __init__(self, keys: Keys, values: Values, is_alone: bool) -> None:
        self._keys = keys
        self._values = values
        self._is_alone = is_alone
        self.twins: dict[str, object] = {}
        """What the node has in place of the state's numbers and texts. See `lending.py`."""
        self._copies: dict[str, Any] = {}
        """If it has copies in place of the state's values, those as they were at first."""

    def give_a_copy(self, given: object) -> None:
        """A pydantic model has copies of the state's lists, and so has a `Send` that was stored."""
        self._given = given
        row = given if isinstance(given, dict) else getattr(given, "__dict__", {})
        for key, value in row.items():
            if key not in self._values:
                continue
            # A model may have converted the value, but a `Send` may bring one of its own.
            if row is given and not is_same(value, self._values[key]):
                continue
            if isinstance(value, _CONTAINERS):
                self._copies[key] = copy(value)
            elif value is not self._values[key]:  # As a nested model that was written as a dict.
                self._copies[key] = detached(value, records=True)

    def is_the_states(self, key: str, value: object) -> bool:
        """Whether `value` is what the graph already has under `key`."""
        if key not in self._values:
            return False
        return is_same(value, self._values[key]) or is_same(value, self._copies.get(key, _NOTHING))

    # A subgraph's output.

    def output(self, values: Values, visit: Visit) -> SubgraphOutput:
        """`values`, which also know what to write for each of them."""
        written: dict[str, list[Any]] = {}
        for key, value in visit.writes:
            written.setdefault(key, []).append(value)
        output = SubgraphOutput(values)
        output.stands_for = {
            key: (value, self._news(key, value, written.get(key, []), visit))
            for key, value in values.items()
            if key in self._keys
        }
        self._outputs += (output,)
        return output

    def _news(self, key: str, final: Any, written: list[Any], visit: Visit) -> Sequence[Any]:
        """The writes that bring what a subgraph did with `key` into the graph around it."""
        if key not in self._values:
            return [final]
        if final is self._values[key] and isinstance(final, _CONTAINERS):
            self.touched += (key,)
            return []
        if key in visit.given and not self.is_the_states(key, visit.given[key]):
            return [self._beyond_the_states(key, visit.given[key], final)]
        if self._keys[key].reducer is not None:
            return self._to_reduce(key, final, written, visit)
        start = visit.start.get(key, _NOTHING)
        if key in visit.changed or (written and not is_same(final, start)):
            return [final]
        # It is as the subgraph got it, so an edit that was made during a pause must stay.
        if written:
            self.touched += (key,)
        return []

    def _beyond_the_states(self, key: str, given: object, final: object) -> object:
        """The node has made up the input, perhaps by adding to the list that the graph has."""
        ours = self._values[key]
        if self._keys[key].reducer is None or added(ours, given) is None:
            return final
        tail = added(ours, final)
        return final if tail is None else tail

    def _to_reduce(self, key: str, final: Any, written: list[Any], visit: Visit) -> Sequence[Any]:
        """The parent has a reducer for `key`, and already has what the subgraph started with."""
        reducer = self._keys[key].reducer
        inner = visit.keys[key].reducer
        tail = added(visit.start.get(key), final)
        # What it remembers of earlier calls is in `final` too.
        is_of_this_call = not (visit.remembers and inner)
        if tail is not None and reducer in _APPENDING and is_of_this_call:
            return [tail] if tail else []
        is_replaced = any(type(each) is Overwrite for each in written)
        is_changed_in_place = key in visit.changed and not written and is_of_this_call
        if is_replaced or is_changed_in_place:
            if key not in visit.given:
                return [final]
            return [Overwrite(final) if tail is None else tail]
        if not written:
            return []
        # Another reducer may take writes of another type, such as one item for a list.
        are_like_the_value = all(isinstance(each, type(final)) for each in written)
        if inner is reducer or (inner and are_like_the_value):
            return self._joined(key, written)
        return [final if tail is None else tail]

    def _joined(self, key: str, written: list[Any]) -> Sequence[Any]:
        """Several writes as one, for the reducers of which that is known to give the same."""
        reducer = self._keys[key].reducer
        if reducer in (operator.add, operator.iadd):
            if all(type(each) is list for each in written):
                return [[item for each in written for item in each]]
            return [reduce(operator.add, written)]
        if reducer is not add_messages:
            return written
        # The subgraph may remove a message from its memory that the parent never had.
        known = {message.id for message in identified(self._values[key])} | {REMOVE_ALL_MESSAGES}
        messages = []
        for message in (message for each in written for message in identified(each)):
            if message.type != "remove" or message.id in known:
                messages.append(message)
                known.add(message.id)
        return [messages]

    # A node's update.

    def sifted(self, update: Values) -> Iterator[tuple[str, Any]]:
        """The writes that `update` stands for."""
        if type(update) is LendingState:
            update = {**update}  # `return state` then has twins, as `return {**state}` does.
        for key, value in update.items():
            writes = self._in_place_of(key, value, update)
            if writes is None:
                yield key, value
            else:
                self.is_sifted = True
                yield from ((key, each) for each in writes)

    def _in_place_of(self, key: str, value: object, update: Values) -> Sequence[Any] | None:
        """What to write for `value`, or `None` if that is the value itself."""
        if self._outputs or type(update) is SubgraphOutput:
            news = self._from_a_subgraph(key, value, update)
            if news is not None:
                return news
        if isinstance(value, _CONTAINERS) and key in self._values:
            return self._handed_back(key, value)
        if key in self.twins:
            return [] if self.twins[key] is value else None
        return [] if self._comes_with_the_state(key, update) else None

    def _comes_with_the_state(self, key: str, update: Values) -> bool:
        """Whether a total with no twin, such as a `Decimal`, is in a model that is handed back.

        On its own it may be a constant that was written once before.
        """
        if self._given is None or isinstance(self._given, dict):
            return False
        value = update[key]
        if value is not _part(self._given, key) or not self.is_the_states(key, value):
            return False
        return key in self._keys.totals() and as_row(START, self._given).keys() <= update.keys()

    def _from_a_subgraph(self, key: str, value: object, update: Values) -> Sequence[Any] | None:
        if type(update) is SubgraphOutput:
            shown, news = update.stands_for.get(key, (_NOTHING, ()))
            return news if shown is value else None
        for output in reversed(self._outputs):
            shown, news = output.stands_for.get(key, (_NOTHING, ()))
            # A number or a text may be the same object by chance, unless the rest is there too.
            is_spread = len(output) > 1 and output.keys() <= update.keys()
            is_reduced = isinstance(value, _CONTAINERS) and key in self._keys
            if shown is value and (is_spread or (is_reduced and self._keys[key].reducer)):
                return news
        return None

    def _handed_back(self, key: str, value: object) -> Sequence[Any] | None:
        """If the container `value` is the state's, or the node's copy of it: what is new in it."""
        old = self._values[key]
        is_the_copy = key in self._copies and value is _part(self._given, key)
        if value is not old and not is_the_copy:
            return None
        reducer = self._keys[key].reducer if key in self._keys else None
        # With no reducer, to write the same again does harm only if it clashes with another task.
        if reducer is None and (self._is_alone or not is_same(value, old)):
            return None
        self.touched += (key,)
        if value is old or is_same(value, self._copies[key]):
            # What was appended to a chat in place has yet to become a message with an id.
            is_ragged = reducer is add_messages and not is_same(identified(value), value)
            return [[]] if is_ragged else []
        tail = added(self._copies[key], value)
        return [Overwrite(value) if tail is None else tail]


def _part(state: object, key: str) -> object:
    return state.get(key) if isinstance(state, Mapping) else getattr(state, key, None)
