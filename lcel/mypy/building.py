"""Hooks for expressions that build a pipeline: `|`, constructors and fluent methods.

Bugs are reported from signature hooks, which run before mypy tries overloads. An error from a
return type hook would only rule out the overload being tried.
"""

from mypy import nodes
from mypy.checkexpr import has_erased_component
from mypy.erasetype import erase_typevars
from mypy.nodes import CallExpr, Expression, OpExpr, TempNode
from mypy.plugin import FunctionContext, FunctionSigContext, MethodContext, MethodSigContext
from mypy.typeops import get_all_type_vars
from mypy.types import CallableType, Instance, Type, get_proper_type

from lcel.mypy import summary as summaries
from lcel.mypy.calls import library_call
from lcel.mypy.combinators import COMPOSERS, RULES, any_step
from lcel.mypy.host import Host
from lcel.mypy.names import is_ours, library_instance
from lcel.mypy.rows import is_row, opened
from lcel.mypy.shapes import ANY, Shape, members
from lcel.mypy.steps import function_step
from lcel.mypy.summary import Summary
from lcel.mypy.walk import START, Flow, Walk
from lcel.mypy.wording import explain, label

#: The parameters of `COMPOSERS` that hold no step, and so are left to mypy.
SETTINGS = ("name", "exception_key", "exceptions_to_handle", "get_session_history")


class Builder:
    """The signature hook for one call. mypy offers it each overload in turn."""

    def __init__(self) -> None:
        self._result: Type | None = None

    def __call__(self, ctx: FunctionSigContext | MethodSigContext) -> CallableType:
        host, signature, expr = Host(ctx.api), ctx.default_signature, ctx.context
        returns = library_instance(_erased(signature).ret_type, "Runnable")
        if not host.is_checking() or returns is None or not isinstance(expr, CallExpr | OpExpr):
            return signature
        call = library_call(host, expr)
        if isinstance(expr, CallExpr) and not (call and call.name in RULES):
            return signature
        if call and call.name not in COMPOSERS:
            self._result = self._result or pipeline_type(host, expr, returns)
            return signature.copy_modified(ret_type=self._result)
        # Trying a single overload keeps nested steps from being checked again and again.
        if self._result or (call and not host.takes(signature, call.expr)):
            return _unmatchable(signature) if self._result else signature
        if isinstance(expr, OpExpr) and _defers_to_ours(host, expr, returns):
            return _unmatchable(signature)
        self._result = pipeline_type(host, expr, returns)
        erased = _erased(signature)
        types = [
            t if name in SETTINGS else ANY for name, t in zip(erased.arg_names, erased.arg_types)
        ]
        return erased.copy_modified(arg_types=types, ret_type=self._result, unpack_kwargs=False)


def pipeline_type(host: Host, expr: CallExpr | OpExpr, returns: Instance) -> Type:
    """Check the pipeline that `expr` builds, and give it a type of the class `returns`."""
    if expected := _expected(host, expr):
        walk = _walk_as_declared(host, expr, expected)
        # Anywhere else the expected type may be only mypy's guess, such as a neighbour's type.
        if not walk.problems or expr in host.bindings.returned or expr in host.bindings.annotated:
            report(walk, expr)
            related = returns.type.has_base(expected.type.fullname)
            if related or is_ours(returns.type) != is_ours(expected.type):
                return expected
            return summaries.with_arguments(returns, *summaries.runnable_arguments(expected))
    walk = Walk(host, any_step)
    summary = walk.summary(_root(walk, expr, START))
    report(walk, expr)
    if expr in host.bindings.replaced or expr in host.bindings.changed:
        output = opened(summary.output, remember=False)
        return summaries.with_arguments(returns, ANY, summaries.output_type(host, output))
    shown = summaries.input_type(host, summary.needs), summaries.output_type(host, summary.output)
    return summaries.store(host, summaries.with_arguments(returns, *shown), summary)


def report(walk: Walk, hooked: Expression) -> None:
    for step, message in walk.problems:
        walk.host.report(message, step if step.line > 0 else hooked, hooked=hooked)


def keep_needs(ctx: MethodContext) -> Type:
    """`as_result()` and its like, which declare their output and leave the input as it was."""
    host, result = Host(ctx.api), get_proper_type(ctx.default_return_type)
    call = library_call(host, ctx.context) if isinstance(ctx.context, CallExpr) else None
    inner = call and call.receiver and Walk(host, any_step).stored(call.receiver)
    if not inner or not isinstance(result, Instance):
        return result
    output = summaries.declared(host, result).output
    return summaries.store(host, result, Summary(inner.needs, output, inner.keywords))


def decorated(ctx: FunctionContext) -> Type:
    """`@chain`, for which mypy asks no signature hook."""
    result = get_proper_type(ctx.default_return_type)
    match ctx.args, result:
        case [[TempNode() as function]], Instance() as runnable:
            walk = Walk(Host(ctx.api), any_step)
            return summaries.store(
                walk.host, runnable, walk.summary(function_step(walk, function, START))
            )
    return result


def _root(walk: Walk, expr: CallExpr | OpExpr, flow: Flow) -> Shape:
    if isinstance(expr, OpExpr):
        return walk.sequence([expr.left, expr.right], flow)
    return any_step(walk, expr, flow)


def _expected(host: Host, expr: Expression) -> Instance | None:
    """The one Runnable type that the code around `expr` asks for, if it is fully known."""
    found = [
        library_instance(each, "Runnable")
        for each in members(host.expected(expr) or ANY)
        if isinstance(each, Type)
    ]
    match [each for each in found if each]:
        case [expected] if not has_erased_component(expected):
            unsolved = any(each.id.is_meta_var() for each in get_all_type_vars(expected))
            inferred = any(is_row(each) for arg in expected.args for each in members(arg))
            return None if unsolved or inferred or expected.extra_attrs else expected
    return None


def _walk_as_declared(host: Host, expr: CallExpr | OpExpr, expected: Instance) -> Walk:
    given, promised = summaries.runnable_arguments(expected)
    walk = Walk(host, any_step)
    output = _root(walk, expr, Flow(given, "the declared input", head=True))
    if not walk.problems and (mismatch := walk.needs.require(output, promised)):
        walk.blame(expr, explain(host, "the declared output", label(expr), mismatch))
    return walk


def _defers_to_ours(host: Host, pipe: OpExpr, returns: Instance) -> bool:
    """Whether this is their `|` with our step on its right, which our `__ror__` gives a type."""
    if is_ours(returns.type):
        return False
    right = library_instance(host.type_of(pipe.right), "Runnable")
    return right is not None and is_ours(right.type)


def _erased(signature: CallableType) -> CallableType:
    erased = get_proper_type(erase_typevars(signature, {each.id for each in signature.variables}))
    assert isinstance(erased, CallableType)
    return erased.copy_modified(variables=[])


def _unmatchable(signature: CallableType) -> CallableType:
    return _erased(signature).copy_modified(
        arg_types=[ANY], arg_kinds=[nodes.ARG_NAMED], arg_names=["_"], unpack_kwargs=False
    )
