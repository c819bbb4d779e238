"""The objects that a `Send` shares with the state.

After `Send("pay", state["orders"][0])`, the node can change the state through its argument. Stored
and loaded, the two would be separate copies, and that change would be lost. So a `Send` is stored
with a *link* for each such object, and is given the state's own again when it is loaded.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import islice
from types import FunctionType, ModuleType
from typing import Any, NamedTuple, TypeAlias

from lcel.graph.model.commands import START, Send, Target
from lcel.graph.model.schemas import Values
from lcel.graph.model.state import Writes
from lcel.graph.model.superstep import Task
from lcel.graph.storage.classes import attributes_of
from lcel.graph.storage.encoding import MAX_NESTING
from lcel.graph.storage.fingerprints import outline
from lcel.graph.storage.shadows import Watch, is_immutable

Hop: TypeAlias = int | str
"""An index, an attribute, or a dict's key. For a key that is no text, its index among the keys."""

Route: TypeAlias = tuple[Hop, ...]
"""In the state it begins with a key, and in what a task writes with the index of a write."""


class Link(NamedTuple):
    in_the_send: Route
    in_the_state: Route
    part: object


class Sharing:
    """What the `Send`s among `tasks` share with `values`, before any of them has run."""

    def __init__(self, values: Values, tasks: Sequence[Task] = ()) -> None:
        self._state = _Routes(values.items())
        self.links: dict[str, list[Link]] = {}
        """By task id."""
        self._watches: dict[str, Watch] = {}
        for task in tasks:
            if links := _links(task.target, [self._state]):
                self.links[task.id] = links
                if len(tasks) > 1:  # A lone task's result is saved along with the state anyway.
                    self._watches[task.id] = Watch([link.part for link in links])

    def has_changed(self, task: Task) -> bool:
        """Whether something that `task` shares with the state has, in place."""
        return task.id in self._watches and self._watches[task.id].has_changed()

    def finder(self, writes: Writes) -> Callable[[Target], list[Link]]:
        """For the `Send`s of a task that has finished. Its `writes` have yet to join the state."""
        written = _Routes(enumerate(value for _, value in writes))
        return lambda target: _links(target, [written, self._state])


class _Routes:
    """Where each object is that can change. Most supersteps have no `Send`, and never ask."""

    def __init__(self, roots: Iterable[tuple[Hop, object]]) -> None:
        self._roots = [*roots]

    @cached_property
    def by_id(self) -> dict[int, tuple[Route, object]]:
        found: dict[int, tuple[Route, object]] = {}
        unseen = deque[tuple[Route, object]](((hop,), root) for hop, root in self._roots)
        while unseen:
            route, value = unseen.popleft()
            if not (is_immutable(value) or id(value) in found):
                found[id(value)] = route, value  # It must stay alive, or its id may be used again.
                unseen += (((*route, hop), part) for hop, part in _parts(value, route))
        return found


def _links(target: Target, places: Sequence[_Routes]) -> list[Link]:
    # A run's input is sent to START, which only writes it.
    if isinstance(target, str) or target.node == START:
        return []
    links: list[Link] = []
    seen: dict[int, object] = {}
    has_a_cycle = False

    def search(value: object, route: Route) -> None:
        nonlocal has_a_cycle
        if is_immutable(value):
            return
        if id(value) in seen:  # `InMemorySaver` takes objects that refer to each other.
            has_a_cycle = True
            return
        for place in places:
            if id(value) in place.by_id:
                links.append(Link(route, *place.by_id[id(value)]))
                return
        seen[id(value)] = value
        for hop, part in _parts(value, route):
            search(part, (*route, hop))
        # What is there twice is loaded as two copies, and each needs its links. But among objects
        # that refer to each other, there would be too many routes to follow.
        if not has_a_cycle:
            del seen[id(value)]

    search(target.arg, ())
    return links


def _parts(value: Any, route: Route) -> Iterable[tuple[Hop, object]]:
    """Each container is copied in one go, since a node that is still running may change it."""
    if len(route) >= MAX_NESTING or isinstance(value, type | FunctionType | ModuleType):
        return ()
    if isinstance(value, dict):
        items = enumerate([*value.items()])
        return [(key if type(key) is str else index, part) for index, (key, part) in items]
    if isinstance(value, list | tuple | deque):
        return enumerate([*value])
    return attributes_of(value).items()


def relinked(send: Send, links: Iterable[Sequence[Route]], values: Values, writes: Writes) -> Send:
    """A `Send` that was loaded, with the state's own objects in place of its copies."""
    arg = send.arg
    for in_the_send, (root, *in_the_root) in links:
        try:
            original = _at(values[root] if isinstance(root, str) else writes[root][1], in_the_root)
            copy = _at(arg, in_the_send)
        except (LookupError, AttributeError, TypeError):
            continue  # A class's own `load` has arranged it otherwise, so nothing is shared now.
        # They differ if a task beside the sender had moved things in the state, and was not saved.
        if outline(original) == outline(copy):
            arg = _with(arg, in_the_send, original)
    return Send(send.node, arg)


def _key(value: dict[Any, Any], hop: Hop) -> object:
    return hop if isinstance(hop, str) else next(islice(value, hop, None), None)


def _at(value: Any, route: Iterable[Hop]) -> Any:
    for hop in route:
        if isinstance(value, dict):
            value = value[_key(value, hop)]
        elif isinstance(hop, str):
            value = getattr(value, hop)
        else:
            value = value[hop]
    return value


def _with(value: Any, route: Sequence[Hop], part: object) -> object:
    """`value` with `part` at the end of `route`. All but a tuple is changed in place."""
    if not route:
        return part
    hop = route[0]
    old = _at(value, route[:1])
    new = _with(old, route[1:], part)
    if new is old:
        return value
    if isinstance(value, dict):
        value[_key(value, hop)] = new
    elif isinstance(hop, str):
        object.__setattr__(value, hop, new)  # A dataclass may be frozen.
    elif isinstance(value, tuple):
        return tuple.__new__(type(value), (*value[:hop], new, *value[hop + 1 :]))
    else:
        value[hop] = new
    return value
