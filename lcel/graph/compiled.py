"""A graph as a Runnable."""

from __future__ import annotations

from collections.abc import AsyncGenerator, AsyncIterator, Collection, Iterator, Mapping
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any, Self, TypeAlias, Unpack, overload

from lcel.base.config import (
    ROOT,
    RunnableConfig,
    Scope,
    current_scope,
    merged,
    resolve_config,
)
from lcel.concurrency.effects import adrive, drive
from lcel.concurrency.streams import EXHAUSTED
from lcel.graph.engine import history
from lcel.graph.engine.driving import GraphRunKind, driving
from lcel.graph.engine.edits import edit
from lcel.graph.engine.history import StateSnapshot
from lcel.graph.engine.run import DEFAULT_STEP_LIMIT, GraphRun
from lcel.graph.engine.spec import DEFAULT_NAME, GraphSpec, graphs_in
from lcel.graph.engine.thread_state import ThreadState
from lcel.graph.model.commands import START
from lcel.graph.signatures import (
    ContextT,
    GraphCalls,
    InputT,
    NoValues,
    OutputT,
    RecordGraph,
    StateT,
)
from lcel.graph.storage.caches import Cache
from lcel.graph.storage.savers import Saver
from lcel.graph.storage.stores import BaseStore
from lcel.graph.storage.waiting import call_cancellably
from lcel.runtime.operations import Keywords, Operations
from lcel.runtime.redirects import redirected
from lcel.runtime.runs import reported

if TYPE_CHECKING:
    from lcel.describe import Graph

Address: TypeAlias = Mapping[str, Any]
"""A config that names a thread, and perhaps one of its checkpoints."""


class CompiledStateGraph(GraphCalls[StateT, ContextT, InputT, OutputT]):
    """What `StateGraph.compile` gives.

    After a pause, the output has the open questions under "__interrupt__".
    """

    context_schema: type | None
    checkpointer: Saver | bool | None
    store: BaseStore | None
    cache: Cache | None
    interrupt_before: frozenset[str]
    interrupt_after: frozenset[str]
    _spec: GraphSpec
    _config: Scope = ROOT
    _run_kind = None  # Each call reports its own run.

    def __init__(self, spec: GraphSpec, **settings: Any) -> None:
        """`spec` has the nodes and edges, and `settings` are the arguments of `compile`."""
        protocols: dict[str, Any] = {
            "checkpointer": Saver | bool,
            "store": BaseStore,
            "cache": Cache,
        }
        for key, protocol in protocols.items():
            # A class has the methods too, so it would pass for the protocol.
            if isinstance(settings[key], type) or not isinstance(settings[key], protocol | None):
                raise TypeError(
                    f"Got {key}={settings[key]!r}, which is not one of lcel's. Pass an instance; "
                    "from_conn_string gives one in a with statement."
                )
        steps = {name: node.action.step for name, node in spec.nodes.items() if name != START}
        for key in ("interrupt_before", "interrupt_after"):
            settings[key] = spec.named(key, settings[key] or ())
        self._freeze(steps.values(), nodes=steps, **settings, _spec=spec._replace(**settings))

    # Running.

    def with_config(
        self, config: RunnableConfig | None = None, **kwargs: Unpack[RunnableConfig]
    ) -> Self:
        """This graph with a config, which its `stream` and `get_state` go by too."""
        graph = object.__new__(type(self))
        scope = merged(self._config, resolve_config({**(config or {}), **kwargs}))
        vars(graph).update(self.__getstate__(), _config=scope)
        return graph

    def _inherited(self) -> Scope:
        return merged(current_scope(), self._config) if self._config else current_scope()

    def _build(self) -> Operations:
        def redirect(scope: Scope, kwargs: Keywords) -> tuple[Operations, Scope, Keywords]:
            scope = merged(self._config, scope) if self._config else scope
            run = GraphRun(self._spec, scope, **kwargs)
            return reported(driving(run), self.get_name(), GraphRunKind(run)), scope, {}

        _, *nodes = self._spec.nodes.values()  # The first is START, which calls nothing.
        step = redirected(redirect, [node.action.operations for node in nodes])
        # Each input of a batch is a run of its own, even if a node has a batch method.
        return step._replace(batch=None, abatch=None, needs_whole_input=True)

    # Threads.

    # fmt: off
    @overload
    def get_state(
        self: RecordGraph, config: Address, *, subgraphs: bool = False
    ) -> StateSnapshot[dict[str, Any]]: ...
    @overload
    def get_state(
        self, config: Address, *, subgraphs: bool = False
    ) -> StateSnapshot[StateT | NoValues]: ...
    def get_state(
        self, config: Address, *, subgraphs: bool = False
    ) -> StateSnapshot:
        """The thread's latest checkpoint, or the one that `config` names."""
        thread = self._thread(config)
        thread.read()
        snapshot = history.latest(thread)
        if not subgraphs:
            return snapshot
        tasks = (
            task._replace(state=task.state and self.get_state(task.state, subgraphs=True))
            for task in snapshot.tasks
        )
        return snapshot._replace(tasks=tuple(tasks))

    @overload
    def get_state_history(
        self: RecordGraph, config: Address, *,
        filter: Mapping[str, Any] | None = None, before: Address | None = None,
        limit: int | None = None,
    ) -> Iterator[StateSnapshot[dict[str, Any]]]: ...
    @overload
    def get_state_history(
        self, config: Address, *,
        filter: Mapping[str, Any] | None = None, before: Address | None = None,
        limit: int | None = None,
    ) -> Iterator[StateSnapshot[StateT]]: ...
    def get_state_history(
        self, config: Address, *,
        filter: Mapping[str, Any] | None = None, before: Address | None = None,
        limit: int | None = None,
    ) -> Iterator[StateSnapshot]:
        """The thread's checkpoints, newest first. `filter` matches keys of their `metadata`."""
        thread = self._thread(config)
        if before:  # It may have come from a client, so it names no thread.
            thread.checkpoint_id = self._scope(before).get("configurable", {}).get("checkpoint_id")
        thread.read()
        found = history.history(thread)
        if before:
            found = islice(found, 1, None)  # The first is that checkpoint itself.
        wanted = (filter or {}).items()
        return islice((each for each in found if wanted <= (each.metadata or {}).items()), limit)

    def update_state(
        self, config: Address, values: Any, as_node: str | None = None
    ) -> RunnableConfig:
        """Write `values` through the reducers, in a new checkpoint, and give its config.

        With `as_node`, the graph goes on as if that node had just written them.
        """
        return drive(edit(self._thread(config), values, as_node, self._scope(config)))

    @overload
    async def aget_state(
        self: RecordGraph, config: Address, *, subgraphs: bool = False
    ) -> StateSnapshot[dict[str, Any]]: ...
    @overload
    async def aget_state(
        self, config: Address, *, subgraphs: bool = False
    ) -> StateSnapshot[StateT | NoValues]: ...
    async def aget_state(
        self, config: Address, *, subgraphs: bool = False
    ) -> StateSnapshot:
        read = partial(self.get_state, config, subgraphs=subgraphs)
        return await call_cancellably(self.checkpointer, read)

    @overload
    def aget_state_history(
        self: RecordGraph, config: Address, *,
        filter: Mapping[str, Any] | None = None, before: Address | None = None,
        limit: int | None = None,
    ) -> AsyncGenerator[StateSnapshot[dict[str, Any]]]: ...
    @overload
    def aget_state_history(
        self, config: Address, *,
        filter: Mapping[str, Any] | None = None, before: Address | None = None,
        limit: int | None = None,
    ) -> AsyncGenerator[StateSnapshot[StateT]]: ...
    async def aget_state_history(
        self, config: Address, *,
        filter: Mapping[str, Any] | None = None, before: Address | None = None,
        limit: int | None = None,
    ) -> AsyncGenerator[StateSnapshot]:
        read = partial(self.get_state_history, config, filter=filter, before=before, limit=limit)
        snapshots = await call_cancellably(self.checkpointer, read)
        read_next = partial(call_cancellably, self.checkpointer, next, snapshots, EXHAUSTED)
        while (snapshot := await read_next()) is not EXHAUSTED:
            yield snapshot
    # fmt: on

    async def aupdate_state(
        self, config: Address, values: Any, as_node: str | None = None
    ) -> RunnableConfig:
        return await adrive(edit(self._thread(config), values, as_node, self._scope(config)))

    def _scope(self, config: Address) -> Scope:
        return {
            "recursion_limit": DEFAULT_STEP_LIMIT,
            **merged(self._config, resolve_config(config)),
        }

    def _thread(self, config: Address) -> ThreadState:
        if self.checkpointer is None or self.checkpointer is False:
            raise ValueError(
                "This graph saves no state. Write compile(checkpointer=InMemorySaver())."
            )
        return ThreadState.of(self._spec, self._scope(config))

    # The cache.

    def clear_cache(self, nodes: Collection[str] | None = None) -> None:
        """Forget what was cached for some nodes, or for all."""
        if self.cache is None:
            raise ValueError("This graph has no cache. Write compile(cache=InMemoryCache()).")
        for name in self._spec.named("clear_cache", "*" if nodes is None else nodes):
            self.cache.clear(self._spec.cache_namespace(name))

    # Describing.

    def _default_name(self) -> str:
        return DEFAULT_NAME

    @property
    def InputType(self) -> Any:
        return self._spec.input.kind

    @property
    def OutputType(self) -> Any:
        return self._spec.output.kind

    def get_graph(self, config: RunnableConfig | None = None, *, xray: int = False) -> Graph:
        """The nodes and edges. `xray` opens up subgraphs: all, or that many levels."""
        from lcel.graph.drawing import drawn

        return drawn(self._spec, float("inf") if xray is True else xray)

    def get_subgraphs(
        self, *, namespace: str | None = None, recurse: bool = False
    ) -> Iterator[tuple[str, CompiledStateGraph]]:
        """Each node that is a graph, or has one in its pipe. A deeper one is "outer|inner"."""
        for name, step in vars(self)["nodes"].items():
            for graph in islice(graphs_in(step), 1):
                deeper = graph.get_subgraphs(recurse=True) if recurse else ()
                found = [(name, graph), *((f"{name}|{path}", each) for path, each in deeper)]
                yield from (pair for pair in found if namespace in (None, pair[0]))

    async def aget_subgraphs(
        self, *, namespace: str | None = None, recurse: bool = False
    ) -> AsyncIterator[tuple[str, CompiledStateGraph]]:
        for pair in self.get_subgraphs(namespace=namespace, recurse=recurse):
            yield pair

    def __eq__(self, other: object) -> bool:
        return other is self

    def __hash__(self) -> int:
        return id(self)

    def __repr__(self) -> str:
        return f"<{self.get_name()}: {', '.join(vars(self)['nodes'])}>"
