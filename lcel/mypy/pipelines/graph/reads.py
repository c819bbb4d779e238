"""What a node or a router reads, held against the state and the context."""

from mypy import nodes
from mypy.nodes import Expression, FuncDef
from mypy.types import AnyType, NoneType, get_proper_type

from lcel.mypy.algebra.names import library_instance
from lcel.mypy.algebra.shapes import ANY, Row, Shape, as_row
from lcel.mypy.pipelines import functions
from lcel.mypy.pipelines.graph.state import State, is_unseen, keys_of
from lcel.mypy.pipelines.graph.writes import said_by, updates
from lcel.mypy.pipelines.steps import function_step
from lcel.mypy.pipelines.walk import Flow
from lcel.mypy.pipelines.wording import describe, label, lacking
from lcel.mypy.syntax import literals
from lcel.mypy.syntax.builders import Node
from lcel.mypy.syntax.key_reads import KeyReads

SUPPLIED = ("runtime", "store", "writer", "previous", "error")


def check_reads(state: State, step: Expression, node: Node | None = None) -> Shape:
    """Check that a node or a router can take the state, and give its output."""
    checker, declared = state.checker, state.annotation(step)
    gets_state = not (node and (state.schemas_in(node.call) or _may_be_sent_to(state, node.name)))
    if gets_state and state.own_keys and not is_unseen(declared):
        for read, key in _reads(state, step).items():
            _check_read(state, step, read, key)
    # An annotation only picks the keys that a function is shown, of which it may read few.
    picks_keys = as_row(declared) or keys_of(declared)
    is_lenient = picks_keys and (checker.sources.function(step) or not state.is_ours)
    held = checker.type_of(step)
    signature = functions.signatures(checker, get_proper_type(held))
    names = signature.items[0].arg_names[1:] if signature else []
    given = state.type if gets_state and not is_lenient else ANY
    flow = Flow(given, "the state", {name: ANY for name in SUPPLIED if name in names})
    if signature and not library_instance(held, "Runnable"):
        return function_step(state.walk, step, flow)
    return state.walk.step(step, flow)


def left_to_mypy(state: State, step: Expression) -> list[Expression]:
    """The reads whose errors mypy reports itself, since their function names a class."""
    found = [*_reads(state, step)] if keys_of(state.annotation(step)) else []
    return [*found, *(each.index for each in found if isinstance(each, nodes.IndexExpr))]


def _reads(state: State, step: Expression) -> dict[nodes.IndexExpr | nodes.MemberExpr, str]:
    function = state.checker.sources.function(step)
    is_a_def = isinstance(function, FuncDef)
    return (
        KeyReads(state.checker.sources, function).taken_for_granted()
        if function and is_a_def
        else {}
    )


def _check_read(state: State, step: Expression, read: Expression, key: str) -> None:
    declared, own = state.annotation(step), state.own_keys or {}
    lacks_key = f'{label(step)} needs key "{key}", but the state gives {lacking(key, own)}'
    if shown := keys_of(declared):
        is_private = as_row(declared) and key in shown and key not in own
        if is_private and not _may_be_written(state, key, step):
            state.walk.blame(step, lacks_key)
    elif isinstance(read, nodes.MemberExpr):
        if isinstance(declared, AnyType) and state.checker.member(state.type, key).errors:
            have = "is a dict" if as_row(state.type) else f"has {lacking(key, own)}"
            state.walk.blame(
                read, f'{label(step)} reads the attribute "{key}", but the state {have}'
            )
    elif state.checker.member(state.type, "__getitem__").errors:
        kind = describe(state.checker, state.type)
        state.walk.blame(read, f'{label(step)} reads key "{key}", but a "{kind}" has attributes')
    elif as_row(state.type) and state.keys is not None and key not in state.keys:
        state.walk.blame(read, lacks_key)


def check_context(state: State, step: Expression) -> None:
    """Check that a function's `Runtime[Context]` is for the graph's context."""
    checker = state.checker
    signature = functions.signatures(checker, get_proper_type(checker.type_of(step)))
    parameter = signature.items[0].argument_by_name("runtime") if signature else None
    runtime = get_proper_type(parameter.typ) if parameter else None
    match getattr(getattr(runtime, "partial_fallback", runtime), "args", ()):
        case [wanted] if state.walk.needs.require(state.context, wanted):
            needed, given = describe(checker, wanted), describe(checker, state.context)
            problem = f'needs a context "{needed}", but the graph\'s is "{given}"'
            state.walk.blame(step, f"{label(step)} {problem}")


def _may_be_sent_to(state: State, name: str | None) -> bool:
    """Whether a `Send` may give a node something else than the state."""
    checker, builder = state.checker, state.builder
    if (sent := builder.sends()) and (name is None or name in sent or None in sent):
        return True
    said = (each for router in builder.routers() for each in said_by(checker, router))
    is_opaque = any(not literals.text(checker, each) for each in said)
    return is_opaque and all(target != name for _, target, _ in builder.edges())


def _may_be_written(state: State, key: str, reader: Expression) -> bool:
    """Whether the input or another node may write a key that is not the state's own."""
    others = (node.action for node in state.builder.nodes if node.action is not reader)
    written = [each.shape for action in others if action for each in updates(state.checker, action)]
    shapes = (each for each in (*state.schemas_in(state.builder.made), *written))
    rows = [as_row(each) or Row({}, rest=ANY) for each in shapes if not isinstance(each, NoneType)]
    return bool(state.builder.obstacle()) or any(key in row.fields or row.rest for row in rows)
