"""The hook for `invoke` and its kin: the argument is checked, and the result follows from it."""

from typing import NamedTuple

from mypy import nodes
from mypy.nodes import CallExpr, Expression, MemberExpr
from mypy.plugin import MethodSigContext
from mypy.subtypes import is_subtype
from mypy.types import CallableType, Instance, TupleType, Type, UnionType, get_proper_type

from lcel.mypy import literals
from lcel.mypy import summary as summaries
from lcel.mypy.building import report
from lcel.mypy.calls import Call
from lcel.mypy.combinators import any_step
from lcel.mypy.host import Host
from lcel.mypy.rows import is_row, opened
from lcel.mypy.shapes import ANY, Shape, as_row, members, part
from lcel.mypy.walk import Flow, Walk


class Mode(NamedTuple):
    """Whether a method takes `many` inputs, and how many generic types are around its output."""

    many: bool
    depth: int | None


MODES = {
    "invoke": Mode(False, 0),
    "ainvoke": Mode(False, 1),
    "stream": Mode(False, 1),
    "astream": Mode(False, 1),
    "astream_events": Mode(False, None),
    "astream_log": Mode(False, None),
    "transform": Mode(True, 1),
    "atransform": Mode(True, 1),
    "batch": Mode(True, 1),
    "abatch": Mode(True, 2),
    "batch_as_completed": Mode(True, 2),
    "abatch_as_completed": Mode(True, 2),
}


def run(ctx: MethodSigContext) -> CallableType:
    """The signature for one call of a pipeline."""
    host, signature = Host(ctx.api), ctx.default_signature
    match ctx.context, ctx.type, ctx.args:
        case CallExpr(callee=MemberExpr() as method) as expr, Instance() as runnable, [
            [argument],
            *_,
        ]:
            call = Call(expr, method.name, method.expr)
        case _:
            return signature
    if not host.is_checking() or (call.is_spread and argument not in call.positional):
        return signature
    mode, walk = MODES[call.name], Walk(host, any_step, sample=True)
    summarised = walk.stored(method.expr) is not None
    value = literals.value(host, argument)
    flow = Flow(
        part(value, None) if mode.many else value,
        "the call",
        _keywords(host, call, signature),
        call.is_spread,
    )
    output = walk.runnable(method.expr, runnable, flow)
    if walk.problems and not _suits_annotation(host, argument, signature, runnable, summarised):
        report(walk, expr)
    loose = _replace(signature.arg_types[0], int(mode.many), ANY) if mode.many else ANY
    signature = signature.copy_modified(arg_types=[loose, *signature.arg_types[1:]])
    errors = call.argument("return_exceptions")
    if mode.depth is None or not (
        summarised or errors or is_row(get_proper_type(summaries.runnable_arguments(runnable)[1]))
    ):
        return signature
    result = _result(walk, expr, output, mode.depth)
    if errors and not (isinstance(errors, nodes.NameExpr) and errors.name == "False"):
        result = UnionType.make_union([result, host.named("builtins.Exception")])
    return signature.copy_modified(ret_type=_replace(signature.ret_type, mode.depth, result))


def _keywords(host: Host, call: Call, signature: CallableType) -> dict[str, Shape]:
    """The keywords that the method hands on to the first step."""
    handed = call.keywords.keys() - signature.arg_names
    return {
        name: literals.value(host, arg) for name, arg in call.keywords.items() if name in handed
    }


def _suits_annotation(
    host: Host, argument: Expression, signature: CallableType, runnable: Instance, summarised: bool
) -> bool:
    """Whether annotations say all that is needed, and mypy finds the argument to be of that type.

    It may be so only in the light of the annotation, as `Box(1)` is a `Box[float]`.
    """
    summary = summaries.load(runnable) if summarised else None
    declared = summaries.runnable_arguments(runnable)[0]
    if summary and (
        summary.needs != (declared,)
        or summary.unfinished
        or summary.keywords
        and summary.keywords.row.fields
    ):
        return False
    attempt = host.attempt(argument, signature.arg_types[0])
    return not attempt.errors and is_subtype(attempt.type, signature.arg_types[0])


def _result(walk: Walk, call: CallExpr, output: Shape, depth: int) -> Type:
    """The type of an output, as the code around the call goes on to use it."""
    host = walk.host
    for expected in members(_inside(host.expected(call) or ANY, depth)):
        row = as_row(expected)
        if row and row.rest is None and not walk.needs.require(output, expected):
            return walk.as_type(expected) if as_row(output) else walk.as_type(output)
    if call in host.bindings.replaced:
        output = opened(output, remember=False)
    elif call in host.bindings.changed or call in host.bindings.indexed:
        output = opened(output, remember=True)
    return walk.as_type(output)


def _inside(wrapper: Type, depth: int) -> Type:
    wrapper = get_proper_type(wrapper)
    if depth == 0:
        return wrapper
    return (
        _inside(wrapper.args[-1], depth - 1)
        if isinstance(wrapper, Instance) and wrapper.args
        else ANY
    )


def _replace(wrapper: Type, depth: int, inner: Type) -> Type:
    """`wrapper`, with `inner` for the type that it holds `depth` levels down."""
    wrapper = get_proper_type(wrapper)
    if depth == 0:
        return inner
    if isinstance(wrapper, TupleType):
        return wrapper.copy_modified(items=[*wrapper.items[:-1], inner])
    if not isinstance(wrapper, Instance) or not wrapper.args:
        return wrapper
    args = list(wrapper.args)
    held = -1 if wrapper.type.fullname == "typing.Coroutine" else 0
    args[held] = _replace(args[held], depth - 1, inner)
    return wrapper.copy_modified(args=args)
