"""What a graph gives: to its nodes, to its caller, and in each way of streaming."""

from collections.abc import Iterator

from mypy.types import Instance, Type, get_proper_type

from lcel.mypy.algebra.names import MESSAGES
from lcel.mypy.algebra.shapes import ANY, Row
from lcel.mypy.facts.records import GAP, Graph, Reducer, Schema, Write
from lcel.mypy.facts.values import Known
from lcel.mypy.pipelines.rows import as_type
from lcel.mypy.syntax import literals
from lcel.mypy.syntax.calls import Call
from lcel.mypy.syntax.checker import Checker

#: With one of these, a call gives something else than it does by default.
RESHAPING = ("output_keys", "version")


def message_type(checker: Checker, *, is_lcels: bool) -> Type:
    info = checker.defined(MESSAGES[0 if is_lcels else 1])
    return Instance(info, []) if info else ANY


def key_types(checker: Checker, graph: Graph) -> dict[str, Type]:
    """What each key holds, where that is sure. Nothing holds a state to its annotations."""
    writes: dict[str, list[Write]] = {key: [] for key in graph.channels}
    for write in _writes(graph):
        writes.get(write.key, []).append(write)
    found: dict[str, Type] = {}
    for key, channel in graph.channels.items():
        assert isinstance(channel.type, Known)
        written = [each.value for each in writes[key] if each.value.kind != "none"]
        are_as_declared = all(each.kind and each.fits(channel.type) for each in written)
        if channel.reducer is Reducer.MESSAGES:
            message = message_type(checker, is_lcels=graph.is_lcels)
            found[key] = checker.named("builtins.list", message)
        elif graph.is_lcels:  # Its signatures promise as much.
            found[key] = channel.type.type
        elif channel.reducer is Reducer.UNKNOWN or not (written and are_as_declared):
            continue
        elif channel.type.kind in ("text", "number", "message"):
            found[key] = channel.type.type
        elif channel.type.kind == "list":
            found[key] = checker.named("builtins.list", ANY)
    return found


def _writes(graph: Graph) -> Iterator[Write]:
    exits = [each for node in graph.nodes for each in node.step.exits]
    exits += [run.given for run in graph.runs if run.given]
    for each in exits:
        yield from each.update.writes.values()


def result(checker: Checker, graph: Graph, call: Call, types: dict[str, Type]) -> Type | None:
    """What a call of a compiled graph gives."""
    if call.is_spread or any(call.argument(each) for each in RESHAPING):
        return None
    if call.name in ("invoke", "ainvoke") and not call.argument("stream_mode"):
        state = _state(checker, graph, graph.output, types)
        is_async = call.name == "ainvoke"
        return checker.named("typing.Coroutine", ANY, ANY, state) if is_async else state
    if call.name in ("stream", "astream"):
        stream = "typing.AsyncIterator" if call.name == "astream" else "typing.Iterator"
        return checker.named(stream, _chunk(checker, graph, call, types))
    return None


def _chunk(checker: Checker, graph: Graph, call: Call, types: dict[str, Type]) -> Type:
    given = call.argument("stream_mode")
    mode = literals.text(checker, given) if given else "updates"
    parts: list[Type] = []
    if nested := call.argument("subgraphs"):
        if getattr(nested, "name", None) not in ("True", "False"):
            return ANY
        parts += [ANY] if literals.is_set(nested) else []
    if given and literals.is_a_list(checker, given):
        return checker.tuple_of([*parts, checker.named("builtins.str"), ANY])
    chunk: Type = ANY
    if mode == "messages":
        about = checker.named("builtins.dict", checker.named("builtins.str"), ANY)
        chunk = checker.tuple_of([message_type(checker, is_lcels=graph.is_lcels), about])
    elif parts:
        chunk = ANY  # It may be a subgraph's.
    elif mode == "values":
        chunk = _state(checker, graph, None, types)
    elif mode == "updates":
        chunk = _updates(checker, graph)
    if mode is None:
        return ANY
    return checker.tuple_of([*parts, chunk]) if parts else chunk


def _state(checker: Checker, graph: Graph, schema: Schema | None, types: dict[str, Type]) -> Type:
    """A state leaves a graph as a dict, whatever its class."""
    if graph.state.is_open and graph.state.attributes is None:
        return ANY
    if graph.is_lcels and not graph.state.is_indexed:
        return ANY
    keys = schema.channels if schema else graph.channels
    is_open = schema.is_open if schema else not graph.has_all_keys
    fields = {key: types.get(key, ANY) for key in keys}
    return as_type(checker, Row(fields, rest=ANY if is_open else None))


def _updates(checker: Checker, graph: Graph) -> Type:
    """`{node: update}`"""
    names = [node.name for node in graph.nodes]
    is_open = graph.obstacle is not None or any(GAP in name for name in names)
    return get_proper_type(
        as_type(checker, Row(dict.fromkeys(names, ANY), rest=ANY if is_open else None))
    )
