"""A compiled graph's parts, and what the things that its nodes and routers say mean."""

from __future__ import annotations

import reprlib
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from typing import Any, Final, NamedTuple

from lcel.base.config import Scope
from lcel.concurrency.effects import Program
from lcel.core.runnable import Runnable
from lcel.core.shapes import children
from lcel.graph.engine.actions import Action
from lcel.graph.model.commands import (
    END,
    START,
    Command,
    InvalidUpdateError,
    ParentCommand,
    Send,
    Target,
    adopted,
)
from lcel.graph.model.schemas import Schema, Values
from lcel.graph.model.state import Keys, Sieve, TaskResult, choices
from lcel.graph.model.superstep import Wiring
from lcel.graph.storage.caches import Cache, CachePolicy
from lcel.graph.storage.savers import Saver
from lcel.graph.storage.stores import BaseStore
from lcel.runtime.operations import Value

DEFAULT_NAME: Final = "LangGraph"  # What readers of events look for.


class Router(NamedTuple):
    """`paths` turns what `action` gives into nodes. Without it, that must be a node's name."""

    action: Action
    paths: Mapping[Hashable, str] | None
    title: str


class Node(NamedTuple):
    """`title` is what errors call it."""

    action: Action
    title: str
    cache_policy: CachePolicy | None = None
    metadata: Mapping[str, Any] = {}
    destinations: Sequence[str] = ()
    origin: str = ""
    """If it is cached, what tells it from other nodes of its name."""


class GraphSpec(NamedTuple):
    """All that a graph runs, and the state that it runs on."""

    nodes: Mapping[str, Node]
    routers: Mapping[str, Sequence[Router]]
    keys: Keys
    wiring: Wiring
    state: Schema
    input: Schema
    output: Schema
    context_schema: type | None = None
    checkpointer: Saver | bool | None = None
    store: BaseStore | None = None
    cache: Cache | None = None
    interrupt_before: frozenset[str] = frozenset()
    interrupt_after: frozenset[str] = frozenset()
    name: str | None = None

    @property
    def remembers(self) -> bool:
        """Whether, as a subgraph, it keeps its state from one call to the next."""
        return self.checkpointer is True

    def named(self, who: str, names: Collection[str]) -> frozenset[str]:
        """Some nodes, given as a list of their names, or as "*" for all."""
        if names == "*":
            return frozenset(self.nodes.keys() - {START})
        if isinstance(names, str):
            names = [names]
        return frozenset(known(who, name, self.nodes) for name in names)

    def subgraph(self, node: str) -> GraphSpec | None:
        """The graph that `node` is, or has in its pipe. One inside a function cannot be seen."""
        graphs = graphs_in(self.nodes[node].action.step) if node in self.nodes else ()
        return next((graph._spec for graph in graphs), None)

    def at(self, path: Sequence[str]) -> GraphSpec:
        """The spec of the subgraph whose namespace is `path`."""
        if not path:
            return self
        if (inner := self.subgraph(path[0].partition(":")[0])) is None:
            raise ValueError(f"The checkpoint_ns {path[0]!r} names no node that is a graph.")
        return inner.at(path[1:])

    def cache_namespace(self, node: str) -> str:
        return f"{self.name or DEFAULT_NAME}|{node}|{self.nodes[node].origin}"

    def sources(self) -> list[str]:
        """What tells this graph from others, in any process."""
        return [f"{name}|{node.action.step.get_name()}" for name, node in self.nodes.items()]

    def result(self, node: str, output: Value, sieve: Sieve | None = None) -> TaskResult:
        """What a node's return value means: an update, a command, or a list of them."""
        if type(output) is dict:
            return TaskResult(node, self.keys.writes(node, output, sieve))
        parts = _parts(output)
        commands = [each for each in parts if isinstance(each, Command)]
        for_the_parent = [each for each in commands if each.graph is not None]
        if for_the_parent:
            raise ParentCommand(*for_the_parent)
        if any(each.resume is not None for each in commands):
            raise InvalidUpdateError(
                f"Node {node!r} gives Command(resume=...), which only a caller can. "
                "Pass it to invoke, after a pause."
            )
        writes: list[tuple[str, Any]] = []
        for each in parts:
            update = each.update if isinstance(each, Command) else each
            writes += self.keys.writes(node, update, sieve)
        goto = self.targets(f"Node {node!r}", [each.goto for each in commands], None)
        return TaskResult(node, writes, goto)

    def check(self, values: Values, results: Sequence[TaskResult], is_all: bool = True) -> None:
        """Raise if the state's class refuses what `results` write, before that is saved."""
        if not self.state.has_rules:
            return
        written = {key for result in results for key, _ in result.writes} & self.state.keys.keys()
        if written:
            self.state.validate(self.keys.merged(values, results), written, is_all)

    def routed(
        self,
        result: TaskResult,
        values: Values,
        scope: Scope,
        remaining: int,
        is_sync: bool = False,
    ) -> Program[TaskResult]:
        """`result`, with where its node's routers go once it is written to `values`."""
        node, writes, goto, _ = result
        values = self.keys.merged(values, (result,))
        targets = []
        for action, paths, title in self.routers.get(node, ()):
            state = (action.schema or self.state).view(values, title, remaining)
            if is_sync:
                choice = action.invoke(state, scope)
            else:
                choice = yield action.call(state, scope)
            targets += self.targets(title, choice, paths)
        return TaskResult(node, writes, goto, targets)

    def targets(
        self, who: str, output: Value, paths: Mapping[Hashable, str] | None
    ) -> list[Target]:
        """What a router's return value, or a `goto`, means."""
        if type(output) is str and paths is None and output in self.nodes and output != START:
            return [output]  # The common case, which needs none of the rest.
        output = adopted(output)
        if isinstance(output, Send):
            return [Send(known(who, output.node, self.nodes), output.arg)]
        if isinstance(output, list | tuple | set):
            return [target for each in output for target in self.targets(who, each, paths)]
        if output == END and not (paths and END in paths):  # `paths` need not list it.
            return [END]
        if paths is None:
            return [known(who, output, self.nodes)]
        return [plain(paths[known(who, output, paths)])]


def _parts(output: Value) -> list[Value]:
    """A list stands for several updates only if there is a command in it."""
    parts = [*map(adopted, output)] if isinstance(output, list | tuple) else []
    if any(isinstance(each, Command) for each in parts):
        return parts
    return [adopted(output)]


def graphs_in(step: Any) -> Iterator[Any]:
    # `CompiledStateGraph` is built on this module, so it is known by its attribute.
    if "_spec" in getattr(step, "__dict__", ()):
        yield step
    elif isinstance(step, Runnable):
        for child in children(step):
            yield from graphs_in(child)


def plain(name: Any) -> Any:
    """A member of an enum of strings as its text, which is what a thread stores."""
    return str.__str__(name) if isinstance(name, str) else name


def known(who: str, name: Any, among: Collection[Any]) -> Any:
    """`name`, if it is one of the places that `who` may go to."""
    if isinstance(name, Hashable) and name in among and name != START:
        return plain(name)
    raise ValueError(
        f"{who} names {reprlib.repr(name)}, and there is no such node or path. "
        + choices(name, (each for each in among if each != START))
    )
