"""What a graph gives: to its nodes, to its caller, and in each way of streaming."""

from collections import defaultdict
from collections.abc import Iterator

from mypy.nodes import CallExpr, Expression, ForStmt, IndexExpr, Var
from mypy.types import Instance, Type, TypedDictType, UninhabitedType, get_proper_type

from lcel.mypy.algebra.names import CONFIGS, GAP, MESSAGES, library_instance
from lcel.mypy.algebra.shapes import ANY, Row, is_unknown
from lcel.mypy.facts.records import (
    STRUCTURED,
    Channel,
    Graph,
    Reducer,
    Schema,
    Step,
    Value,
    Where,
    Write,
)
from lcel.mypy.facts.schemas import instance_of
from lcel.mypy.facts.values import Known
from lcel.mypy.pipelines.rows import as_type
from lcel.mypy.syntax import literals
from lcel.mypy.syntax.calls import Call
from lcel.mypy.syntax.checker import Checker
from lcel.mypy.syntax.statements import method_name, receiver
from lcel.mypy.values.kinds import in_common, is_a_model, options
from lcel.mypy.values.outputs import call_giving

#: With one of these, a call gives something else than it does by default.
RESHAPING = ("output_keys", "version")
SUPPLIED_BY_LANGGRAPH = {
    "config": CONFIGS[1],
    "runtime": "langgraph.runtime.Runtime",
    "store": "langgraph.store.base.BaseStore",
}


def message_type(checker: Checker, *, is_lcels: bool) -> Type:
    info = checker.defined(MESSAGES[0 if is_lcels else 1])
    return Instance(info, []) if info else ANY


def supplied(checker: Checker, graph: Graph, step: Step) -> dict[Where, Type]:
    """What a graph gives to a step's further parameters, where no annotation says more."""
    classes = {"config": CONFIGS[0]} if graph.is_lcels else SUPPLIED_BY_LANGGRAPH
    found: dict[Where, Type] = {}
    for name, parameter in step.supplied.items():
        assert isinstance(parameter, Var)
        info = checker.defined(classes[name]) if name in classes else None
        is_left_alone = step.config_annotation if name == "config" else _is_told(checker, parameter)
        if info and not is_left_alone:
            found[parameter] = instance_of(info)
    return found


def _is_told(checker: Checker, parameter: Var) -> bool:
    """Whether it has an annotation, or a default such as the program's own vector store."""
    function = checker.sources.function_of(parameter)
    arguments = function.arguments if function else []
    own = [each for each in arguments if each.variable is parameter]
    return not own or bool(own[0].type_annotation) or own[0].kind.is_optional()


def key_types(checker: Checker, graph: Graph) -> dict[str, Type]:
    """What each key holds, where that is sure. Nothing holds a state to its annotations."""
    writes: dict[str, list[Write]] = {key: [] for key in graph.channels}
    for write in _writes(graph):
        writes.get(write.key, []).append(write)
    found = {key: _held(checker, graph, graph.channels[key], writes[key]) for key in writes}
    if graph.agent and len(writes.get(STRUCTURED, ())) == 1:
        found[STRUCTURED] = _known(writes[STRUCTURED][0].value).type
    return {key: held for key, held in found.items() if held}


def _held(checker: Checker, graph: Graph, channel: Channel, writes: list[Write]) -> Type | None:
    declared = _known(channel.type)
    if channel.reducer is Reducer.MESSAGES:
        return checker.named("builtins.list", message_type(checker, is_lcels=graph.is_lcels))
    if graph.is_lcels:  # Its signatures promise as much.
        return declared.type
    written = [_known(each.value) for each in writes if each.value.kind != "none"]
    if channel.reducer is Reducer.UNKNOWN or not written:
        return None
    # A write that belies the annotation is another rule's matter, and leaves both in doubt.
    if not all(each.fits(declared) for each in written):
        return None
    if declared.kind == "list":
        item = _item_held(declared, written)
        are_lists = all(each.kind == "list" for each in written)
        return checker.named("builtins.list", item or ANY) if item or are_lists else None
    common = in_common([each.type for each in written])
    if common and is_a_model(common):
        return common
    is_plain = declared.kind in ("text", "number", "message")
    is_copied = any(_is_copied(checker, each) for each in writes)
    are_all_known = all(each.kind for each in written) and not is_copied
    return declared.type if is_plain and are_all_known else None


def _is_copied(checker: Checker, write: Write) -> bool:
    """Whether its value is a key of some state, of which only the annotation is known."""
    value = checker.resolve(write.source) if isinstance(write.source, Expression) else None
    if not isinstance(value, IndexExpr):
        return False
    return isinstance(get_proper_type(checker.known_type(value.base)), TypedDictType)


def _item_held(declared: Known, written: list[Known]) -> Type | None:
    """The class of the models in a list, if all writes show it, or some and the annotation."""
    items = [each.item for each in written if each.item.shape != UninhabitedType()]
    seen = [each.type for each in items if not is_unknown(get_proper_type(each.type))]
    common = in_common([*seen, declared.item.type])
    if not common and len(seen) == len(items) and declared.item.kind != "message":
        # Its caller may be out of sight, and give a chat as dicts.
        common = in_common(seen)
        common = None if library_instance(common, "BaseMessage") else common
    return common if seen and common and is_a_model(common) else None


def _known(value: Value) -> Known:
    assert isinstance(value, Known)
    return value


def _writes(graph: Graph) -> Iterator[Write]:
    exits = [each for node in graph.nodes for each in node.step.exits]
    exits += [run.given for run in graph.runs if run.given]
    for each in exits:
        yield from each.update.writes.values()


def result(checker: Checker, graph: Graph, call: Call, types: dict[str, Type]) -> Type | None:
    """What a call of a compiled graph gives."""
    if is_reshaped(checker, call):
        return None
    if call.name in ("get_state", "aget_state"):  # Of which only `values` is asked about.
        return _state(checker, graph, None, types)
    if call.name in ("invoke", "ainvoke") and not call.argument("stream_mode"):
        return call_giving(checker, call.expr, _state(checker, graph, graph.output, types))
    if call.name in ("stream", "astream"):
        stream = "typing.AsyncIterator" if call.name == "astream" else "typing.Iterator"
        return checker.named(stream, _chunk(checker, graph, call, types))
    return None


def is_reshaped(checker: Checker, call: Call) -> bool:
    """Whether a call may give something else than its `stream_mode` says."""
    if call.is_spread or any(call.argument(each) for each in RESHAPING):
        return True
    return "stream_mode" in checker.sources.home(call.expr).attributes_set


def stream_of(checker: Checker, chunk: Expression) -> CallExpr | None:
    """The call that a loop takes this name's value from."""
    home = checker.sources.home(chunk)
    match home.reaching(chunk):
        case [binding] if isinstance(home.control.parent(binding.target), ForStmt):
            stream = checker.resolve(binding.value)
            return stream if isinstance(stream, CallExpr) else None
    return None


def streams_a_graph(checker: Checker, stream: CallExpr) -> bool:
    """Whether the receiver's class shows that, or else the keyword `stream_mode` suggests it."""
    if method_name(stream) not in ("stream", "astream"):
        return False
    owner = receiver(stream)
    if any(library_instance(each, "Pregel") for each in options(checker.known_type(owner))):
        return True
    if getattr(checker.resolve(owner), "name", None) == "runs":
        return False  # The client of LangGraph's server takes that too, and gives other chunks.
    is_suggested = "stream_mode" in stream.arg_names and checker.may_guess(stream)
    return is_suggested and checker.is_of_no_class(owner)


def gives_updates(checker: Checker, stream: CallExpr) -> bool:
    """Whether a call, if it is of a graph, streams `{node: update}`."""
    call = Call(stream)
    if is_reshaped(checker, call) or call.argument("subgraphs"):
        return False
    given = call.argument("stream_mode")
    mode = literals.text(checker, given) if given else "updates"
    return method_name(stream) in ("stream", "astream") and mode == "updates"


def _chunk(checker: Checker, graph: Graph, call: Call, types: dict[str, Type]) -> Type:
    given = call.argument("stream_mode")
    mode = literals.text(checker, given) if given else "updates"
    parts: list[Type] = []
    if nested := call.argument("subgraphs"):
        if getattr(nested, "name", None) not in ("True", "False"):
            return ANY
        # With subgraphs, each chunk comes after its namespace.
        if literals.is_set(nested):
            parts.append(ANY)
    if given and literals.is_a_list(checker, given):
        return checker.tuple_of([*parts, checker.named("builtins.str"), ANY])
    if mode is None:
        return ANY
    chunk = chunk_of_mode(checker, graph, call, types, mode)
    return checker.tuple_of([*parts, chunk]) if parts else chunk


def chunk_of_mode(
    checker: Checker, graph: Graph, call: Call, types: dict[str, Type], mode: str
) -> Type:
    """A chunk without its labels."""
    if mode == "messages":
        about = checker.named("builtins.dict", checker.named("builtins.str"), ANY)
        return checker.tuple_of([message_type(checker, is_lcels=graph.is_lcels), about])
    if literals.is_set(call.argument("subgraphs")):
        return ANY  # It may be a subgraph's.
    if mode == "values":
        return _state(checker, graph, None, types)
    return _updates(checker, graph) if mode == "updates" else ANY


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
    steps: dict[str, list[Step]] = defaultdict(list)
    for node in graph.nodes:
        steps[node.name].append(node.step)
    fields = {name: update_of(checker, graph, each) for name, each in steps.items()}
    is_open = graph.obstacle is not None or any(GAP in name for name in steps)
    return as_type(checker, Row(fields, rest=ANY if is_open else None))


def update_of(checker: Checker, graph: Graph, steps: list[Step]) -> Type:
    """What a stream shows of the update of one of these steps: the values as they were written."""
    updates = [way.update for step in steps for way in step.exits]
    if graph.agent or graph.obstacle or any(each.is_open or each.has_state for each in updates):
        return ANY
    written: dict[str, list[Known]] = defaultdict(list)
    for update in updates:
        for key, write in update.writes.items():
            written[key].append(_known(write.value))
    fields = {key: _as_written(checker, values) for key, values in written.items()}
    return as_type(checker, Row(fields)) if fields else ANY


def _as_written(checker: Checker, values: list[Known]) -> Type:
    if all(each.kind == "list" for each in values):
        item = in_common([each.item.type for each in values])
        return checker.named("builtins.list", item or ANY)
    if values[0].kind not in ("text", "message"):
        return ANY
    return in_common([each.type for each in values]) or ANY
