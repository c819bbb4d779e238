"""Describing a graph, node by node and edge by edge."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Mapping, Sequence
from itertools import pairwise
from typing import Any, Generic, Self, TypeAlias, overload

from typing_extensions import TypeVar

from lcel.core.aliases import AnyFunction, Invocable
from lcel.graph.compiled import CompiledStateGraph
from lcel.graph.engine.actions import Action
from lcel.graph.engine.origins import origin_of
from lcel.graph.engine.spec import GraphSpec, Node, Router, known, plain
from lcel.graph.model.commands import END, INTERRUPT, START
from lcel.graph.model.retries import RetryPolicy
from lcel.graph.model.schemas import Schema
from lcel.graph.model.state import Keys
from lcel.graph.model.superstep import Join, Wiring
from lcel.graph.signatures import ContextT, InputT, OutputT, StateT
from lcel.graph.storage.caches import Cache, CachePolicy
from lcel.graph.storage.savers import Saver
from lcel.graph.storage.stores import BaseStore

NodeLike: TypeAlias = AnyFunction | Invocable[Any, object]
"""A function of the state, or a Runnable. The plugin checks what it reads and writes."""

Paths: TypeAlias = Mapping[Any, str] | Sequence[str] | None

S = TypeVar("S")
C = TypeVar("C", default=Any)
Row = TypeVar("Row", bound=Mapping[str, object])


class StateGraph(Generic[StateT, ContextT, InputT, OutputT]):
    """Nodes that read a shared state and return updates to it, and edges that say what is next.

    >>> from typing import TypedDict
    >>> class Count(TypedDict):
    ...     n: int
    >>> graph = StateGraph(Count).add_node("double", lambda state: {"n": 2 * state["n"]})
    >>> graph = graph.add_conditional_edges("double", lambda s: END if s["n"] > 9 else "double")
    >>> graph.set_entry_point("double").compile().invoke({"n": 1})
    {'n': 16}
    """

    # Whatever the class of the state, a run gives a dict.
    # fmt: off
    @overload
    def __init__(
        self: StateGraph[S, C, Any, Row], state_schema: type[S],
        context_schema: type[C] | None = None, *,
        input_schema: type | None = None, output_schema: type[Row],
    ) -> None: ...
    @overload
    def __init__(
        self: StateGraph[Row, C, Row, Row], state_schema: type[Row],
        context_schema: type[C] | None = None,
    ) -> None: ...
    @overload
    def __init__(
        self: StateGraph[Row, C, Any, Row], state_schema: type[Row],
        context_schema: type[C] | None = None, *, input_schema: type,
    ) -> None: ...
    @overload
    def __init__(
        self: StateGraph[S, C, Any, dict[str, Any]], state_schema: type[S],
        context_schema: type[C] | None = None, *,
        input_schema: type | None = None, output_schema: type | None = None,
    ) -> None: ...
    # fmt: on
    def __init__(
        self,
        state_schema: type,
        context_schema: type | None = None,
        *,
        input_schema: type | None = None,
        output_schema: type | None = None,
    ) -> None:
        self._state = Schema(state_schema)
        self._context_schema = context_schema
        self._input = self._state if input_schema is None else Schema(input_schema)
        self._output = self._state if output_schema is None else Schema(output_schema)
        self._nodes = {START: Node(Action(lambda input: input, START), "The input")}
        self._edges: dict[str, list[str]] = {}
        self._joins: list[Join] = []
        self._deferred = frozenset[str]()
        self._routers: dict[str, list[Router]] = {}

    def add_node(
        self,
        node: str | NodeLike,
        action: NodeLike | None = None,
        *,
        input_schema: type | None = None,
        retry_policy: RetryPolicy | Sequence[RetryPolicy] | None = None,
        cache_policy: CachePolicy | None = None,
        defer: bool = False,
        destinations: Collection[str] | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> Self:
        """Add `action` under a name, or a function or a Runnable under its own.

        A function may also take `config`, `runtime`, `store` and `writer`. `destinations` tells
        drawings where its commands may go. With `defer`, it waits until no other node is to run.
        """
        if isinstance(node, str) == (action is None):
            raise TypeError("Write add_node('name', function), or add_node(function).")
        name = plain(node) if isinstance(node, str) else None
        step = Action(node if action is None else action, name, input_schema, retry_policy)
        if name is None and step.is_function and step.step.name is None:
            raise ValueError(f"{node!r} has no name. Write add_node('name', function).")
        name = step.name
        # The two marks separate the parts of a subgraph's namespace.
        if name in (START, END, INTERRUPT) or "|" in name or ":" in name:
            raise ValueError(f"The name {name!r} is reserved, or has | or : in it. Choose another.")
        if name in self._nodes:
            raise ValueError(f"There is already a node {name!r}. Give this one another name.")
        goes = step.named_in_result() if destinations is None else list(destinations)
        origin = "" if cache_policy is None else origin_of(step.step)
        title = f"Node {name!r}"
        self._nodes[name] = Node(step, title, cache_policy, dict(metadata or {}), goes, origin)
        if defer:
            self._deferred |= {name}
        return self

    def add_sequence(self, nodes: Sequence[NodeLike | tuple[str, NodeLike]]) -> Self:
        """Add nodes, with an edge from each to the next."""
        known_before = len(self._nodes)
        for node in nodes:
            if isinstance(node, tuple):
                self.add_node(*node)
            else:
                self.add_node(node)
        for source, target in pairwise(list(self._nodes)[known_before:]):
            self.add_edge(source, target)
        return self

    def add_edge(self, start_key: str | Sequence[str], end_key: str) -> Self:
        """After `start_key`, run `end_key`. With a list, once all of them have run: a join."""
        if not isinstance(end_key, str) or not (start_key and isinstance(start_key, Sequence)):
            raise TypeError(
                f"An edge goes from a name or a list of names to one name, but got "
                f"{start_key!r} and {end_key!r}. For several targets, add an edge to each."
            )
        if isinstance(start_key, str):
            self._edges.setdefault(start_key, []).append(plain(end_key))
        else:
            self._joins.append(Join(tuple(sorted({*map(plain, start_key)})), plain(end_key)))
        return self

    def add_conditional_edges(self, source: str, path: NodeLike, path_map: Paths = None) -> Self:
        """After `source`, run what `path` gives: a name, `END`, a `Send`, or a list of them.

        A dict as `path_map` translates what it gives into names, and a list declares them.
        """
        paths: Mapping[Hashable, str] | None = None
        if isinstance(path_map, Mapping):
            paths = dict(path_map)
        elif path_map is not None:
            paths = {name: name for name in path_map}
        self._routers.setdefault(source, []).append(
            Router(Action(path), paths, f"The router of {source!r}")
        )
        return self

    def set_entry_point(self, key: str) -> Self:
        return self.add_edge(START, key)

    def set_conditional_entry_point(self, path: NodeLike, path_map: Paths = None) -> Self:
        return self.add_conditional_edges(START, path, path_map)

    def set_finish_point(self, key: str) -> Self:
        return self.add_edge(key, END)

    def compile(
        self,
        checkpointer: Saver | bool | None = None,
        *,
        store: BaseStore | None = None,
        cache: Cache | None = None,
        interrupt_before: Collection[str] | None = None,
        interrupt_after: Collection[str] | None = None,
        name: str | None = None,
    ) -> CompiledStateGraph[StateT, ContextT, InputT, OutputT]:
        """Check the wiring, and give a Runnable that later changes to this builder do not affect.

        A subgraph uses its parent's checkpointer, for one call. With `checkpointer=True` it keeps
        its state from call to call, and with `False` nothing of it is saved.
        """
        self._check()
        routers = {source: (*each,) for source, each in self._routers.items()}
        actions = [node.action for node in self._nodes.values()]
        actions += [router.action for each in routers.values() for router in each]
        keys = Keys()  # A node's own schema may bring keys that the state does not declare.
        for schema in (self._state, self._input, self._output, *(a.schema for a in actions)):
            if schema is not None:
                keys.include(schema)
        edges = {source: (*targets,) for source, targets in self._edges.items()}
        wiring = Wiring(keys, edges, (*dict.fromkeys(self._joins),), self._deferred)
        return CompiledStateGraph(
            GraphSpec(
                dict(self._nodes), routers, keys, wiring, self._state, self._input, self._output
            ),
            context_schema=self._context_schema,
            checkpointer=checkpointer,
            store=store,
            cache=cache,
            interrupt_before=interrupt_before,
            interrupt_after=interrupt_after,
            name=name,
        )

    def _check(self) -> None:
        targets = dict.fromkeys([*self._nodes, END])
        leads: list[tuple[str, Collection[str]]] = [*self._edges.items()]
        leads += [(source, [join.target]) for join in self._joins for source in join.sources]
        leads += [(name, node.destinations) for name, node in self._nodes.items()]
        for source, routers in self._routers.items():
            for action, paths, _ in routers:
                leads.append((source, paths.values() if paths else action.named_in_result()))
        for source, names in leads:
            if source != START:
                known("An edge", source, self._nodes)
            for name in names:
                known(f"An edge from {source!r}", name, targets)
        if START not in self._edges and START not in self._routers:
            raise ValueError("The graph has no entry. Write add_edge(START, 'first node').")
