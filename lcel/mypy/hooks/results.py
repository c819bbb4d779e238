"""`map`, `bind`, `alt` and `lash` on one case of a step's `Result`.

As `returns` declares them, the other track is `Any` and `bind` may not change the error's type.
"""

from collections.abc import Callable

from mypy.plugin import MethodContext, MethodSigContext
from mypy.types import CallableType, Instance, Type, get_proper_type

from lcel.mypy.algebra.shapes import ANY
from lcel.mypy.pipelines.results import FAILURE, SUCCESS


def _passes_by(ctx: MethodSigContext) -> CallableType:
    return ctx.default_signature.copy_modified(arg_types=[ANY], ret_type=ctx.type, variables=[])


def _mapped(ctx: MethodContext) -> Type:
    match ctx.type, get_proper_type(ctx.default_return_type):
        case Instance() as case, Instance(args=[value, error]):
            inferred = value if case.type.has_base(SUCCESS) else error
            return case.copy_modified(args=[_returned(ctx) or inferred])
    return ctx.default_return_type


def _bound(ctx: MethodContext) -> Type:
    return _returned(ctx) or ctx.default_return_type


def _returned(ctx: MethodContext) -> Type | None:
    """What the function that is passed gives. Inside a lambda step, mypy would infer `Any`."""
    match [get_proper_type(each) for given in ctx.arg_types for each in given]:
        case [CallableType() as function] if not function.variables:
            return function.ret_type
    return None


SIGNATURES = dict.fromkeys(
    (f"{FAILURE}.map", f"{FAILURE}.bind", f"{SUCCESS}.alt", f"{SUCCESS}.lash"), _passes_by
)
RETURNS: dict[str, Callable[[MethodContext], Type]] = {
    **dict.fromkeys((f"{SUCCESS}.map", f"{FAILURE}.alt"), _mapped),
    **dict.fromkeys((f"{SUCCESS}.bind", f"{FAILURE}.lash"), _bound),
}
