"""Nodes and routers: calling a user's step, and checking what it says."""

from __future__ import annotations

import inspect
import reprlib
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from contextlib import suppress
from functools import cache, partial
from types import SimpleNamespace
from typing import Any, Final, Literal, NamedTuple, get_args, get_origin, get_type_hints

from lcel.builtin import operations
from lcel.combinators.coerce import coerced
from lcel.combinators.function import RunnableLambda
from lcel.config import Scope
from lcel.graph.commands import END, Command, HandedUp, InvalidUpdateError, Send
from lcel.graph.runtime import get_runtime, get_stream_writer
from lcel.graph.state import Keys, Schema, Values, choices, is_state_class
from lcel.graph.storage.caches import CachePolicy
from lcel.graph.superstep import Result, Target
from lcel.graph.work import Wait, Work, invoking
from lcel.runnable import is_runnable
from lcel.runtime.notices import CHAIN
from lcel.runtime.operations import Operations, Value
from lcel.runtime.runs import reported

_SUPPLIERS: Final[dict[str, Callable[[], object]]] = {
    "runtime": get_runtime,
    "writer": get_stream_writer,
    "store": lambda: get_runtime().store,
}


class Action:
    """A function or a Runnable, with what its signature says."""

    def __init__(self, given: Any, name: str | None = None, schema: type | None = None) -> None:
        self.is_function = callable(given) and not is_runnable(given)
        self.step = RunnableLambda(given) if self.is_function else coerced(given)
        self.name = name or self.step.get_name()
        parameters, hints = _signature(given) if self.is_function else ([], {})
        self.wants = [each for each in parameters[1:] if each in _SUPPLIERS]
        self.returns = hints.get("return")
        reads = hints.get(parameters[0]) if parameters else None
        schema = schema or (reads if is_state_class(reads) else None)
        self.schema = schema and Schema(schema)
        self.variant = cache(self._variant)

    def _variant(self, observed: bool) -> Operations:
        if isinstance(self.step, RunnableLambda) and self.is_function:
            step = self.step._operations(observed)  # Its run is the node's own.
        else:
            step = operations(self.step, observed)
        return reported(step, self.name, CHAIN) if observed else step

    def call(self, value: Value, scope: Scope) -> Wait:
        supplied = {name: _SUPPLIERS[name]() for name in self.wants}
        return invoking(self.variant(bool(scope.get("callbacks"))), value, scope, supplied)

    def named_in_result(self) -> list[Any]:
        """The names in a return annotation such as `Literal["a"]` or `Command[Literal["a"]]`."""
        return _literals(self.returns)


def _signature(function: Any) -> tuple[list[str], dict[str, Any]]:
    try:
        signature = inspect.signature(function)
    except ValueError:  # A builtin that does not say.
        return [], {}
    written = {name: each.annotation for name, each in signature.parameters.items()}
    module = getattr(inspect.unwrap(getattr(function, "func", function)), "__globals__", {})
    hints = {}
    for name, hint in {**written, "return": signature.return_annotation}.items():
        with suppress(NameError):  # A local class, or one that only type checkers import.
            hints |= get_type_hints(SimpleNamespace(__annotations__={name: hint}), module)
    return list(written), hints


def _literals(hint: object) -> list[Any]:
    if get_origin(hint) is Literal:
        return list(get_args(hint))
    if get_origin(hint) is dict:
        return []
    return [name for part in get_args(hint) for name in _literals(part)]


class Router(NamedTuple):
    """`paths` turns what `action` gives into nodes. Without it, that must be a node's name."""

    action: Action
    paths: Mapping[Hashable, str] | None


class Node(NamedTuple):
    action: Action
    cache_policy: CachePolicy | None = None
    metadata: Mapping[str, Any] = {}
    destinations: Sequence[str] = ()


class Nodes(NamedTuple):
    """All that a graph runs, and the state that it runs on."""

    nodes: Mapping[str, Node]
    routers: Mapping[str, Sequence[Router]]
    keys: Keys
    state: Schema

    def result(self, node: str, said: Value) -> Result:
        """What a node's return value means: an update, a command, or a list of them."""
        several = isinstance(said, list | tuple) and any(isinstance(e, Command) for e in said)
        writes: list[tuple[str, Any]] = []
        goto: list[Target] = []
        for each in said if several else [said]:
            if isinstance(each, Command):
                if each.graph is not None:
                    raise HandedUp(each)
                if each.resume is not None:
                    raise InvalidUpdateError(
                        f"Node {node!r} gives Command(resume=...), which only a caller can. "
                        "Pass it to invoke, after a pause."
                    )
                goto += self.targets(f"Node {node!r}", each.goto, None)
                each = each.update
            writes += self.keys.writes(node, each)
        return Result(writes, goto)

    def route(self, node: str, values: Values, scope: Scope, remaining: int) -> Work[list[Target]]:
        """Where the routers of `node` go from `values`."""
        who, targets = f"The router of {node!r}", []
        for action, paths in self.routers.get(node, ()):
            state = (action.schema or self.state).view(values, who, remaining)
            targets += self.targets(who, (yield action.call(state, scope)), paths)
        return targets

    def targets(self, who: str, said: Value, paths: Mapping[Hashable, str] | None) -> list[Target]:
        several = isinstance(said, list | tuple | set) and not isinstance(said, Send)
        return [*map(partial(self._target, who, paths), said if several else [said])]

    def _target(self, who: str, paths: Mapping[Hashable, str] | None, said: Value) -> Target:
        if isinstance(said, Send):
            return Send(known(who, said.node, self.nodes), said.arg)
        if said == END and not (paths and END in paths):
            return END
        return known(who, said, self.nodes) if paths is None else paths[known(who, said, paths)]


def known(who: str, name: Any, among: Collection[Any]) -> Any:
    """`name`, if it is one of the places that `who` may go to."""
    if isinstance(name, Hashable) and name in among:
        return name
    raise ValueError(
        f"{who} names {reprlib.repr(name)}, and there is no such node or path. "
        + choices(name, (each for each in among if each != "__start__"))
    )
