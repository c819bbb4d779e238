"""What the libraries really give for an expression, where their annotations do not say."""

from collections.abc import Callable, Mapping

from mypy import nodes
from mypy.nodes import CallExpr, Expression
from mypy.types import Type, TypedDictType, get_proper_type

from lcel.mypy.algebra.names import RUNNING
from lcel.mypy.algebra.shapes import ANY
from lcel.mypy.facts.graphs import Readers, unseen_graph
from lcel.mypy.facts.origins import compiled
from lcel.mypy.facts.records import INTERRUPT, Graph, Reducer
from lcel.mypy.facts.surroundings import surroundings
from lcel.mypy.syntax import literals
from lcel.mypy.syntax.calls import Call
from lcel.mypy.syntax.modes import stream_and_mode
from lcel.mypy.syntax.providers import unknown_model, unopened_saver
from lcel.mypy.syntax.statements import method_name, receiver
from lcel.mypy.values import chats, older_chains
from lcel.mypy.values import graphs as given_by
from lcel.mypy.values.events import streamed_in_an_event
from lcel.mypy.values.guesses import found_in_a_store
from lcel.mypy.values.outputs import after_a_stored_prompt, parsed_json, tool_result, unlike_a_state
from lcel.mypy.values.overrides import given_by_a_library
from lcel.mypy.values.type_tests import is_doubted

#: Each gives the type of some expressions whose annotations are too wide, or wrong.
CORRECTIONS = (
    unknown_model,
    unopened_saver,
    given_by_a_library,
    parsed_json,
    tool_result,
    found_in_a_store,
    streamed_in_an_event,
    unlike_a_state,
    after_a_stored_prompt,
    older_chains.result,
    chats.of_some_agent,
    chats.made_chat,
    chats.content_in_a_chat,
)
#: For some graphs, the types to assume for some keys of their results.
Results = Mapping[Expression, dict[str, Type]]


class Knowledge:
    """`graph_at` reads the graph that a builder or an agent's call makes."""

    def __init__(self, readers: Readers, graph_at: Callable[[Expression], Graph | None]) -> None:
        self._readers = readers
        self._graph_at = graph_at
        self._checker = readers.checker
        self._sources = readers.checker.sources
        self._key_types: dict[Expression, dict[str, Type]] = {}

    def of(self, results: Results, expr: Expression) -> Type | None:
        match expr:
            case CallExpr() if method_name(expr) in RUNNING:
                return self._result(results, expr) or self._declared_amiss(expr)
            case CallExpr() if method_name(expr) in ("values", "items"):
                return self._updates_in(expr)
            case nodes.NameExpr() if found := self._chunk_by_its_mode(results, expr):
                return found
            case nodes.MemberExpr(name="values"):
                return self._saved_state(results, expr.expr)
            case nodes.IndexExpr(index=nodes.StrExpr(value=key)):
                return self._declared_messages(expr.base, key) or self._declared_amiss(expr)
            case CallExpr(args=[nodes.StrExpr(value=key), *_]) if method_name(expr) == "get":
                return self._declared_messages(receiver(expr), key)
        return self._declared_amiss(expr)

    def _declared_amiss(self, expr: Expression) -> Type | None:
        for knows in CORRECTIONS:
            if found := knows(self._checker, expr):
                return found
        return None

    def _saved_state(self, results: Results, snapshot: Expression) -> Type | None:
        made = self._checker.resolve(snapshot)
        if isinstance(made, nodes.AwaitExpr) and method_name(made.expr) == "aget_state":
            made = made.expr
        elif method_name(made) != "get_state":
            return None
        return self._result(results, made) if isinstance(made, CallExpr) else None

    def _updates_in(self, call: CallExpr) -> Type | None:
        """`chunk.values()` or `chunk.items()`, in a loop over a graph's stream of updates."""
        chunk = receiver(call)
        home = self._sources.home(call)
        stream = given_by.stream_of(self._checker, chunk)
        if stream is None or not given_by.gives_updates(self._checker, stream):
            return None
        if INTERRUPT in surroundings(home).keys_read:
            return None  # That chunk holds questions, and no update.
        if is_doubted(home, chunk):
            return None
        found = compiled(self._readers, receiver(stream))
        graph = found and self._graph_at(found.origin)
        if graph is None:
            return None
        item = given_by.update_of(self._checker, graph, [node.step for node in graph.nodes])
        if method_name(call) == "items":
            item = self._checker.tuple_of([ANY, item])
        return self._checker.named("typing.Iterable", item)

    def _chunk_by_its_mode(self, results: Results, chunk: nodes.NameExpr) -> Type | None:
        """`chunk`, under `if mode == ...` in `for mode, chunk in graph.stream(...)`."""
        found = stream_and_mode(self._sources.home(chunk), chunk)
        if found is None:
            return None
        stream = self._checker.resolve(found[0])
        mode = literals.text(self._checker, found[1])
        if not isinstance(stream, CallExpr) or method_name(stream) not in ("stream", "astream"):
            return None
        modes = Call(stream).argument("stream_mode")
        if not mode or not modes or not literals.is_a_list(self._checker, modes):
            return None
        return self._result(results, stream, mode)

    def _result(self, results: Results, expr: CallExpr, mode: str | None = None) -> Type | None:
        """What a call of a graph gives, or else its chunks of one `mode`."""
        call = Call(expr, method_name(expr) or "", receiver(expr))
        found = compiled(self._readers, receiver(expr))
        graph = found and self._graph_at(found.origin)
        if found and graph:
            types = self._types_in(found.origin, graph) | results.get(found.origin, {})
        elif given_by.streams_a_graph(self._checker, expr):
            graph = unseen_graph(expr)
            types = {}
        else:
            return None
        if mode:
            return given_by.chunk_of_mode(self._checker, graph, call, types, mode)
        return given_by.result(self._checker, graph, call, types)

    def _types_in(self, origin: Expression, graph: Graph) -> dict[str, Type]:
        if origin not in self._key_types:
            self._key_types[origin] = {}  # A node may call its own graph.
            self._key_types[origin] = given_by.key_types(self._checker, graph)
        return self._key_types[origin]

    def _declared_messages(self, state: Expression, key: str) -> Type | None:
        """`state["messages"]`, where the annotation of `state` gives that key `add_messages`."""
        home = self._sources.home(state)
        parameter = state.node if isinstance(state, nodes.NameExpr) else None
        if not isinstance(parameter, nodes.Var) or parameter not in home.parameters:
            return None
        declared = get_proper_type(self._checker.declared_type(parameter, home))
        if not isinstance(declared, TypedDictType) or home.of(state) or home.is_changed(parameter):
            return None
        channel = self._readers.schemas.of(declared).channels.get(key)
        if channel is None or channel.reducer is not Reducer.MESSAGES:
            return None
        is_lcels = channel.reducer_name.startswith("lcel.")
        return self._checker.named(
            "builtins.list", given_by.message_type(self._checker, is_lcels=is_lcels)
        )
