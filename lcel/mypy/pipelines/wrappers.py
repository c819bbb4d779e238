"""Generic helpers and wrappers, whose signatures promise to take what the step inside takes.

`def hardened(step: Runnable[I, O]) -> Runnable[I, O]` is one, and so is the class of any `Layer`.
"""

from typing import NamedTuple

from mypy.nodes import CallExpr, Expression
from mypy.typeops import get_all_type_vars
from mypy.types import CallableType, Instance, ProperType, Type, TypeVarType, get_proper_type

from lcel.mypy.algebra.names import library_base, library_instance
from lcel.mypy.algebra.shapes import arguments, members
from lcel.mypy.syntax.calls import Call
from lcel.mypy.syntax.checker import Checker
from lcel.mypy.syntax.sources import is_generic


class Wrapped(NamedTuple):
    """The step that gets a wrapper's input, and whether its output is the wrapper's too."""

    step: Expression
    gives_output: bool


def wrapped_by(checker: Checker, expr: Expression) -> Wrapped | None:
    if not isinstance(expr, CallExpr):
        return None
    signature = get_proper_type(checker.type_of(expr.callee))
    if _makes_a_layer(signature):
        step = Call(expr).argument("bound", 0)
        return Wrapped(step, gives_output=True) if step else None
    if not is_generic(signature):
        return None
    if not (outer := _sides(signature.ret_type)) or outer[0] not in signature.variables:
        return None
    sharing = [
        each for each in signature.formal_arguments() if outer[0] in get_all_type_vars(each.typ)
    ]
    # If two parameters mention the input's type, either of them may get the input.
    match sharing:
        case [parameter] if (inner := _sides(parameter.typ)) and inner[0] == outer[0]:
            step = Call(expr).argument(parameter.name or "", parameter.pos)
            return Wrapped(step, inner[1] == outer[1]) if step else None
    return None


def _makes_a_layer(signature: ProperType | None) -> bool:
    if not isinstance(signature, CallableType) or not signature.is_type_obj():
        return False
    return library_base(signature.type_object(), "Layer") is not None


def _sides(declared: Type) -> tuple[Type, ...] | None:
    """The input and the output of a step of this type. A type variable stands for both."""
    for each in members(declared):
        if isinstance(each, TypeVarType) and library_instance(each.upper_bound, "Runnable"):
            return each, each
        if isinstance(each, Instance):
            base = library_base(each.type, "Runnable") or library_base(each.type, "Invocable")
            return arguments(each, base.fullname) if base else None
    return None
