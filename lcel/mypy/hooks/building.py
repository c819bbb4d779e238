"""Hooks for expressions that build a pipeline: `|`, constructors and fluent methods.

Bugs are reported from signature hooks, which run before mypy tries overloads. An error from a
return type hook would only rule out the overload being tried.
"""

from functools import partial

from mypy import nodes
from mypy.erasetype import erase_typevars
from mypy.nodes import CallExpr, Expression, OpExpr, TempNode
from mypy.plugin import FunctionContext, FunctionSigContext, MethodSigContext
from mypy.typeops import get_all_type_vars
from mypy.types import CallableType, Instance, Type, get_proper_type

from lcel.mypy import reporting
from lcel.mypy.algebra.names import OF_CHAT_MODELS, is_ours, library_base, library_instance
from lcel.mypy.algebra.shapes import ANY, Shape, members
from lcel.mypy.facts.records import Problem
from lcel.mypy.hooks import surveying
from lcel.mypy.pipelines import summary as summaries
from lcel.mypy.pipelines.combinators import COMPOSERS, WRAPPERS, any_step
from lcel.mypy.pipelines.rows import is_row, opened
from lcel.mypy.pipelines.steps import function_step
from lcel.mypy.pipelines.summary import Summary
from lcel.mypy.pipelines.walk import THE_INPUT, Inflow, Walk
from lcel.mypy.pipelines.wording import explain, label
from lcel.mypy.syntax.calls import Call, library_call
from lcel.mypy.syntax.checker import Checker
from lcel.mypy.syntax.private import has_erased_component

#: The parameters of `COMPOSERS` that hold no step, and so are left to mypy.
SETTINGS: tuple[str, ...] = ("name", "exception_key", "exceptions_to_handle", "get_session_history")
SETTINGS += ("fallback_if_result", "error")


class BuildingHook:
    """The signature hook for one call. mypy offers it each overload in turn."""

    def __init__(self) -> None:
        self._result: Instance | None = None

    def __call__(self, ctx: FunctionSigContext | MethodSigContext) -> CallableType:
        checker = Checker(ctx.api)
        signature = ctx.default_signature
        expr = ctx.context
        returns = library_instance(_erased(signature).ret_type, "Runnable")
        if not checker.is_checking() or returns is None or not isinstance(expr, CallExpr | OpExpr):
            return signature
        call = library_call(checker, expr)
        if call and call.name in WRAPPERS:
            self._result = self._result or _forwarding(
                checker, call, pipeline_type(checker, expr, returns)
            )
            return signature.copy_modified(ret_type=self._result)
        if isinstance(expr, CallExpr) and not (call and call.name in COMPOSERS):
            return signature
        # With one overload left to try, nested steps are not checked again and again.
        if self._result or (isinstance(expr, OpExpr) and _defers_to_ours(checker, expr, returns)):
            return _unmatchable(signature)
        if call and not checker.takes(signature, call.expr):
            return signature
        self._result = pipeline_type(checker, expr, returns)
        if call and call.name == ".with_fallbacks":
            self._result = _forwarding(checker, call, self._result)
        # Were it still a constructor, mypy would take an abstract result for the class called.
        function = checker.named("builtins.function")
        return _taking_any_steps(signature).copy_modified(ret_type=self._result, fallback=function)


def pipeline_type(checker: Checker, expr: CallExpr | OpExpr, returns: Instance) -> Instance:
    """Check the pipeline that `expr` builds, and give it a type of the class `returns`."""
    if expected := _expected(checker, expr):
        walk = _walk_as_declared(checker, expr, expected)
        # Anywhere else the expected type may be only mypy's guess, such as a neighbour's type.
        if not walk.problems or expr in checker.bindings.declared:
            report(walk, expr)
            surveying.pipeline(checker, expr, partial(_as_declared, checker, expr, expected))
            return _as_expected(returns, expected)
    walk = Walk(checker, any_step)
    summary = walk.summary(_root(walk, expr, THE_INPUT))
    report(walk, expr)
    surveying.pipeline(checker, expr, lambda: summary)
    return summaries.store(checker, expr, _shown(checker, expr, returns, summary), summary)


def _as_declared(checker: Checker, expr: CallExpr | OpExpr, expected: Instance) -> Summary:
    if not summaries.is_vague(expected):
        return summaries.declared(checker, expected)
    walk = Walk(checker, any_step)
    return walk.summary(_root(walk, expr, THE_INPUT))


def _forwarding(checker: Checker, call: Call, wrapper: Instance) -> Instance:
    """The type of a wrapper, with the methods of a model that it hands on at run time."""
    wrapped = checker.type_of(call.receiver) if call.receiver else ANY
    for name in OF_CHAT_MODELS:
        if not (method := checker.member(wrapped, name)).errors:
            wrapper = wrapper.copy_with_extra_attr(name, method.type)
    return wrapper


def _as_expected(returns: Instance, expected: Instance) -> Instance:
    related = returns.type.has_base(expected.type.fullname)
    if related or is_ours(returns.type) != is_ours(expected.type):
        return expected
    return summaries.with_arguments(returns, *summaries.runnable_arguments(expected))


def _shown(checker: Checker, expr: Expression, returns: Instance, summary: Summary) -> Instance:
    """The type that mypy goes by, which has to suit whatever takes this pipeline's place later."""
    need = summaries.input_type(checker, summary.needs)
    output = summary.output
    if expr in checker.bindings.replaced or expr in checker.bindings.changed:
        need = ANY
        output = opened(output)
    # `chain = prompt` and then `chain |= model`: the variable needs a type that both fit.
    if expr in checker.bindings.grown:
        base = library_base(returns.type, "RunnableSerializable") or library_base(
            returns.type, "Runnable"
        )
        returns = Instance(base or returns.type, [ANY, ANY])
        output = ANY
    return summaries.with_arguments(returns, need, summaries.output_type(checker, output))


def report(walk: Walk, hooked: Expression) -> None:
    for step, rule, message in walk.problems:
        problem = Problem(step if step.line > 0 else hooked, message)
        reporting.report(walk.checker, rule, problem, hooked)


def decorated(ctx: FunctionContext) -> Type:
    """`@chain`, for which mypy asks no signature hook."""
    result = get_proper_type(ctx.default_return_type)
    match ctx.args, result:
        case [[TempNode() as function]], Instance() as runnable:
            walk = Walk(Checker(ctx.api), any_step)
            summary = walk.summary(function_step(walk, function, THE_INPUT))
            return summaries.store(walk.checker, ctx.context, runnable, summary)
    return result


def _root(walk: Walk, expr: CallExpr | OpExpr, flow: Inflow) -> Shape:
    if isinstance(expr, OpExpr):
        return walk.sequence([expr.left, expr.right], flow)
    return any_step(walk, expr, flow)


def _expected(checker: Checker, expr: Expression) -> Instance | None:
    """The one Runnable type that the code around `expr` asks for, if it is fully known."""
    found = [
        library_instance(each, "Runnable")
        for each in members(checker.expected(expr) or ANY)
        if isinstance(each, Type)
    ]
    match [each for each in found if each]:
        case [expected] if not has_erased_component(expected):
            # In a call of a generic function, mypy may not have solved the expected type yet.
            unsolved = any(each.id.is_meta_var() for each in get_all_type_vars(expected))
            inferred = any(is_row(each) for arg in expected.args for each in members(arg))
            return None if unsolved or inferred or expected.extra_attrs else expected
    return None


def _walk_as_declared(checker: Checker, expr: CallExpr | OpExpr, expected: Instance) -> Walk:
    given, promised = summaries.runnable_arguments(expected)
    walk = Walk(checker, any_step)
    output = _root(walk, expr, Inflow(given, "the declared input", head=True))
    if not walk.problems and (mismatch := walk.needs.require(output, promised)):
        walk.blame(
            expr, "wrong-input", explain(checker, "the declared output", label(expr), mismatch)
        )
    return walk


def _defers_to_ours(checker: Checker, pipe: OpExpr, returns: Instance) -> bool:
    """Whether this is their `|` with our step on its right, which our `__ror__` gives a type."""
    if is_ours(returns.type):
        return False
    right = library_instance(checker.type_of(pipe.right), "Runnable")
    return right is not None and is_ours(right.type)


def _erased(signature: CallableType) -> CallableType:
    erased = get_proper_type(erase_typevars(signature, {each.id for each in signature.variables}))
    assert isinstance(erased, CallableType)
    return erased.copy_modified(variables=[])


def _taking_any_steps(signature: CallableType) -> CallableType:
    erased = _erased(signature)
    types: list[Type] = []
    for name, declared in zip(erased.arg_names, erased.arg_types):
        types.append(declared if name in SETTINGS else ANY)
    return erased.copy_modified(arg_types=types, unpack_kwargs=False)


def _unmatchable(signature: CallableType) -> CallableType:
    return _erased(signature).copy_modified(
        arg_types=[ANY], arg_kinds=[nodes.ARG_NAMED], arg_names=["_"], unpack_kwargs=False
    )
