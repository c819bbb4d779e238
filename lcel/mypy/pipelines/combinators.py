"""The libraries' constructors and methods, each with a function that finds its output."""

from collections.abc import Callable
from typing import TypeAlias

from mypy import nodes
from mypy.nodes import Expression
from mypy.types import get_proper_type
from mypy.typevars import fill_typevars_with_any

from lcel.mypy.algebra.phrases import suggestion
from lcel.mypy.algebra.shapes import ANY, Each, Row, Shape, as_row, either, extend, part
from lcel.mypy.pipelines import functions, results, routing
from lcel.mypy.pipelines.lambdas import left_by
from lcel.mypy.pipelines.steps import branches, function_step, plain_step
from lcel.mypy.pipelines.summary import Demands
from lcel.mypy.pipelines.walk import Inflow, Walk
from lcel.mypy.pipelines.wording import label
from lcel.mypy.syntax import literals
from lcel.mypy.syntax.calls import Call, library_call
from lcel.mypy.syntax.inputs import InputUses

CallOutput: TypeAlias = Callable[[Walk, Call, Inflow], Shape]


def any_step(walk: Walk, step: Expression, flow: Inflow) -> Shape:
    """The output of any step. Every walk goes by this."""
    call = library_call(walk.checker, step)
    if call and call.name in COMBINATORS:
        return COMBINATORS[call.name](walk, call, flow)
    return plain_step(walk, step, flow)


def _lambda(walk: Walk, call: Call, flow: Inflow) -> Shape:
    function = call.argument("func", 0) or call.argument("afunc", 1)
    return function_step(walk, function, flow) if function else ANY


def _generator(walk: Walk, call: Call, flow: Inflow) -> Shape:
    step = call.argument("transform", 0)
    if step is None:
        return ANY
    function = functions.signatures(walk.checker, get_proper_type(walk.checker.type_of(step)))
    return functions.transform(walk, step, function, flow) if function else ANY


def _coerced(walk: Walk, call: Call, flow: Inflow) -> Shape:
    return walk.sequence(call.positional, flow) if len(call.positional) == 1 else ANY


def _sequence(walk: Walk, call: Call, flow: Inflow) -> Shape:
    steps: list[Expression | None] = [call.receiver, call.argument("first")]
    if middle := call.argument("middle"):
        listed = literals.items(walk.checker, middle)
        if listed is None:
            listed = [nodes.TempNode(ANY)]  # One unknown step stands for them all.
        steps += listed
    for step, kind in zip(call.expr.args, call.expr.arg_kinds):
        if kind.is_star() or kind.is_positional():
            steps.append(nodes.TempNode(ANY) if kind.is_star() else step)
    return walk.sequence(filter(None, [*steps, call.argument("last")]), flow)


def _parallel(walk: Walk, call: Call, flow: Inflow) -> Shape:
    return branches(walk, _branches_of(call, whole="steps__"), flow)


def _branches_of(call: Call, *, whole: str | None) -> list[tuple[str | None, Expression]]:
    """Each keyword names a branch, but for the one that takes a `whole` dict of them."""
    found: list[tuple[str | None, Expression]] = []
    for name, step in zip(call.expr.arg_names, call.expr.args):
        found.append((None if name == whole else name, step))
    return found


def _passthrough(walk: Walk, call: Call, flow: Inflow) -> Shape:
    if effect := call.argument("func", 0):
        with walk.undemanding():
            function_step(walk, effect, flow)
        return left_by(walk, effect, flow.shape)
    return flow.shape


def _after_receiver(walk: Walk, call: Call, flow: Inflow) -> Inflow:
    if call.receiver is None:
        return flow
    return Inflow(walk.step(call.receiver, flow), label(call.receiver))


def _assign(walk: Walk, call: Call, flow: Inflow) -> Shape:
    flow = _after_receiver(walk, call, flow)
    if not walk.require(call.expr, flow, Row({})):
        flow = flow._replace(shape=ANY)
    entries = _branches_of(call, whole="mapper" if call.name == "RunnableAssign" else None)
    added = as_row(branches(walk, entries, flow)) or Row({}, rest=ANY)
    # An added key of unknown name may replace any of the input's.
    return extend(flow.shape if added.rest is None else ANY, added.fields)


def _pick(walk: Walk, call: Call, flow: Inflow) -> Shape:
    flow = _after_receiver(walk, call, flow)
    keys = call.argument("keys", 0)
    if key := literals.text(walk.checker, keys):
        return part(flow.shape, key) if walk.require(call.expr, flow, Row({key: ANY})) else ANY
    names = [literals.text(walk.checker, each) for each in literals.items(walk.checker, keys) or []]
    if not names or None in names:
        return ANY
    picked = {name: part(flow.shape, name) for name in names if name is not None}
    # A key that the caller leaves out is left out of the result, and is no error.
    row = as_row(flow.shape)
    if row and row.rest is None and not walk.sample:
        walk.require(call.expr, flow, Row(dict.fromkeys(picked, ANY)))
    return Row(picked)


def _unchanged(walk: Walk, call: Call, flow: Inflow) -> Shape:
    return _after_receiver(walk, call, flow).shape


def _retry(walk: Walk, call: Call, flow: Inflow) -> Shape:
    if literals.text(walk.checker, call.argument("exception_key")):
        # The error is put into the input, so that must be a dict.
        walk.require(call.expr, flow, Row({}))
    return _unchanged(walk, call, flow)


def _with_config(walk: Walk, call: Call, flow: Inflow) -> Shape:
    before = walk.demands.settings
    output = _unchanged(walk, call, flow)
    if call.positional or call.is_spread or {*call.keywords} - {"run_name", "tags", "callbacks"}:
        # It may bind a `session_id`, so the caller need not give one.
        walk.demands = walk.demands._replace(settings=before)
    return output


def _reconfigured(walk: Walk, call: Call, flow: Inflow) -> Shape:
    # Another template or another step may take this one's place, with needs of its own.
    return _unchanged(walk.fork(), call, Inflow(ANY, flow.source))


def _with_fields(walk: Walk, call: Call, flow: Inflow) -> Shape:
    made = call.receiver and walk.checker.resolve(call.receiver)
    match made:
        # Only where the step is made is its class known, and not just a base of it.
        case nodes.CallExpr(callee=nodes.RefExpr(node=nodes.TypeInfo() as info)):
            for name in call.keywords:
                if walk.checker.member(fill_typevars_with_any(info), name).errors:
                    near = suggestion(name, info.names)
                    walk.blame(
                        call.expr, "wrong-keyword", f'"{info.name}" has no field "{name}"{near}'
                    )
    return _reconfigured(walk, call, flow)


def _bind(walk: Walk, call: Call, flow: Inflow) -> Shape:
    if call.is_spread:
        # `**values` may hold any keyword, so none is missed, and none is left to a later call.
        inner = walk.fork()
        inner.needs = walk.needs
        output = _unchanged(inner, call, flow._replace(head=True))
        walk.problems += inner.problems
        return output
    bound = {name: literals.value(walk.checker, value) for name, value in call.keywords.items()}
    return _unchanged(walk, call, flow._replace(keywords={**bound, **flow.keywords}))


def _map(walk: Walk, call: Call, flow: Inflow) -> Shape:
    fits = walk.require(call.expr, flow, Each(ANY))
    item = flow._replace(shape=part(flow.shape, None) if fits else ANY)
    return Each(_unchanged(walk, call, item._replace(source=f"each item from {flow.source}")))


def _fallbacks(walk: Walk, call: Call, flow: Inflow) -> Shape:
    output = walk.caught(call.receiver, flow) if call.receiver else ANY
    if key := call.argument("exception_key"):
        name = literals.text(walk.checker, key)
        flow = flow._replace(shape=extend(flow.shape, {name: ANY}) if name else ANY)
    fallbacks = call.argument("fallbacks", 0)
    # A later `bind` is held against the first step, and not against its fallbacks.
    keywords = walk.keywords
    with walk.undemanding():
        outputs = [walk.step(each, flow) for each in literals.items(walk.checker, fallbacks) or []]
    walk.keywords = keywords
    return either([output, *outputs])


def _history(walk: Walk, call: Call, flow: Inflow) -> Shape:
    inner = call.argument("runnable", 0)
    store = call.argument("get_session_history", 1)
    finder = store and InputUses.of(walk.checker.sources, store)
    takes_an_id = finder and finder.variable
    if takes_an_id and not call.is_spread and not call.argument("history_factory_config"):
        walk.demands |= Demands(settings=("session_id",))
    added = literals.text(walk.checker, call.argument("history_messages_key"))
    if key := literals.text(walk.checker, call.argument("input_messages_key")):
        walk.require(call.expr, flow, Row({key: ANY}))
    given = extend(flow.shape, {added: walk.checker.named("builtins.list", ANY)}) if added else ANY
    return walk.step(inner, Inflow(given, flow.source, head=True)) if inner else ANY


#: These take steps as arguments, and those below only wrap the step they are called on.
COMPOSERS: dict[str, CallOutput] = {
    "RunnableLambda": _lambda,
    "chain": _lambda,
    "RunnableGenerator": _generator,
    "coerce_to_runnable": _coerced,
    "RunnableSequence": _sequence,
    ".pipe": _sequence,
    "RunnableParallel": _parallel,
    "RunnablePassthrough": _passthrough,
    "RunnableAssign": _assign,
    ".assign": _assign,
    "RunnablePick": _pick,
    ".pick": _pick,
    "RunnableBranch": routing.branch,
    "RouterRunnable": routing.router,
    "RunnableWithMessageHistory": _history,
    ".with_fallbacks": _fallbacks,
    ".and_then": results.and_then,
    ".recover": results.recover,
    ".unwrap_result": results.unwrap_result,
}
WRAPPERS: dict[str, CallOutput] = {
    ".bind": _bind,
    ".map": _map,
    ".with_config": _with_config,
    ".with_types": _unchanged,
    ".with_retry": _retry,
    ".with_timeout": _unchanged,
    ".with_rate_limit": _unchanged,
    ".as_result": results.as_result,
    ".with_listeners": _unchanged,
    ".with_alisteners": _unchanged,
    ".configurable_fields": _with_fields,
    ".configurable_alternatives": _reconfigured,
}
COMBINATORS = COMPOSERS | WRAPPERS
