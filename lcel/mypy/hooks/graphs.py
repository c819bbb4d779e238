"""The hook for a call of one of lcel's compiled graphs, whose output mypy is to know."""

from mypy.nodes import CallExpr, MemberExpr
from mypy.plugin import MethodSigContext
from mypy.types import CallableType, Instance, Type, TypedDictType, get_proper_type

from lcel.mypy.algebra.names import is_ours
from lcel.mypy.algebra.shapes import ANY
from lcel.mypy.facts.records import INTERRUPT
from lcel.mypy.facts.surroundings import surroundings
from lcel.mypy.hooks import running
from lcel.mypy.syntax import literals
from lcel.mypy.syntax.calls import Call
from lcel.mypy.syntax.checker import Checker


def called(ctx: MethodSigContext) -> CallableType:
    """The signature for one call. What the call is given is checked at the end of the module."""
    checker, signature = Checker(ctx.api), running.run(ctx)
    match ctx.context, get_proper_type(ctx.type):
        case CallExpr(callee=MemberExpr() as method) as expr, Instance() as held:
            call = Call(expr, method.name, method.expr)
        case _:
            return signature
    depth = running.MODES[call.name].depth
    if depth is None or not is_ours(held.type) or "return_exceptions" in call.keywords:
        return signature
    output = _output(checker, call, held)
    if output is None:
        return signature
    result = running.replaced_inside(signature.ret_type, depth, output)
    return signature.copy_modified(ret_type=result)


def _output(checker: Checker, call: Call, held: Instance) -> Type | None:
    """What a call gives or yields, where the signature cannot say so."""
    output = get_proper_type(held.args[-1]) if held.args else None
    mode = literals.text(checker, call.argument("stream_mode"))
    if "stream" in call.name or "stream_mode" in call.keywords:
        if mode != "values" or call.argument("subgraphs") or call.is_spread:
            return None if "stream" in call.name else ANY
        output = get_proper_type(held.args[0]) if held.args else None
    if not isinstance(output, TypedDictType):
        return None
    # Only a program that looks for the questions of a pause has to know of that key.
    if INTERRUPT in surroundings(checker.bindings).keys_read:
        items = {**output.items, INTERRUPT: checker.named("builtins.list", ANY)}
        return TypedDictType(items, output.required_keys, set(), output.fallback)
    return output
