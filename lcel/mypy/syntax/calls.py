"""Calls of the libraries' constructors and methods, read from their syntax."""

from typing import NamedTuple

from mypy import nodes
from mypy.nodes import CallExpr, Expression, MemberExpr, RefExpr, TypeInfo
from mypy.types import FunctionLike, Instance, TypeType, get_proper_type

from lcel.mypy.algebra.names import AGENT_MAKERS, is_library_method, library_base, library_name
from lcel.mypy.syntax.checker import Checker
from lcel.mypy.syntax.sources import DEEPEST, Sources
from lcel.mypy.syntax.statements import is_pipe, method_name, receiver


class Call(NamedTuple):
    """`name` is the class or function called, or `.method`.

    `receiver` is what a method is called on, unless that is a class. `owner` is then its name.
    """

    expr: CallExpr
    name: str = ""
    receiver: Expression | None = None
    owner: str | None = None

    @property
    def is_spread(self) -> bool:
        """Whether `*` or `**` hides some of the arguments."""
        return any(kind.is_star() for kind in self.expr.arg_kinds)

    @property
    def positional(self) -> list[Expression]:
        pairs = zip(self.expr.args, self.expr.arg_kinds)
        return [arg for arg, kind in pairs if kind == nodes.ARG_POS]

    @property
    def keywords(self) -> dict[str, Expression]:
        return {name: arg for name, arg in zip(self.expr.arg_names, self.expr.args) if name}

    def argument(self, name: str, position: int | None = None) -> Expression | None:
        """The argument for a parameter, unless it is left out or None."""
        by_position = dict(enumerate(self.positional))
        found = self.keywords.get(name) or (None if position is None else by_position.get(position))
        return None if isinstance(found, nodes.NameExpr) and found.name == "None" else found


def callee_name(call: CallExpr) -> str:
    """The full name of the class or function called, through an alias such as `RunnableMap`."""
    callee = call.callee.base if isinstance(call.callee, nodes.IndexExpr) else call.callee
    if not isinstance(callee, RefExpr):
        return ""
    if isinstance(callee.node, nodes.TypeAlias):
        target = get_proper_type(callee.node.target)
        return target.type.fullname if isinstance(target, Instance) else ""
    return callee.fullname


def call_of(expr: Expression | None, name: str) -> Call | None:
    """The expression, if it calls the libraries' class or function of this name."""
    is_one = isinstance(expr, CallExpr) and library_name(callee_name(expr)) == name
    return Call(expr, name) if isinstance(expr, CallExpr) and is_one else None


def agent_call(expr: Expression) -> Call | None:
    """The expression, if it makes an agent. LangChain once had another `create_react_agent`."""
    for name, module in AGENT_MAKERS.items():
        call = call_of(expr, name)
        if call and callee_name(call.expr).startswith(module):
            return call
    return None


def tool_decorator(decorated: nodes.Decorator) -> Call | None:
    """`@tool` or `@tool(...)`, as a call, if that is all that decorates a function."""
    match decorated.original_decorators:
        case [CallExpr() as call]:
            return call_of(call, "tool")
        case [name]:
            return call_of(CallExpr(name, [], [], []), "tool")
    return None


def last_step(sources: Sources, step: Expression) -> Expression:
    """What gives a pipeline's output: behind its name, at its end, and inside its wrappers."""
    for _ in range(DEEPEST):
        if isinstance(step, nodes.OpExpr) and is_pipe(step):
            step = step.right
        elif method_name(step) in ("with_config", "with_retry", "with_fallbacks"):
            step = receiver(step)
        elif method_name(step) == "bind_tools":
            break  # Even if it is the user's own, as a scripted model's is.
        elif len(values := sources.alternatives(step)) == 1:
            step = values[0].expr
        else:
            break
    return step


def library_call(checker: Checker, expr: Expression) -> Call | None:
    """The expression, if it calls something that one of the libraries defines."""
    if not isinstance(expr, CallExpr):
        return None
    if fullname := callee_name(expr):
        name = library_name(fullname)
        return Call(expr, name) if name else None
    if not isinstance(expr.callee, MemberExpr):
        return None
    receiver = expr.callee.expr
    method = expr.callee.name
    held = get_proper_type(checker.type_of(receiver))
    if isinstance(held, Instance) and _defines(held.type, method):
        return Call(expr, f".{method}", receiver)
    if isinstance(held, FunctionLike) and held.is_type_obj():
        owner = held.type_object()
    elif isinstance(held, TypeType) and isinstance(held.item, Instance):
        owner = held.item.type
    else:
        return None
    return Call(expr, f".{method}", None, owner.name) if _defines(owner, method) else None


def _defines(info: TypeInfo, method: str) -> bool:
    return library_base(info, "Runnable") is not None and is_library_method(info, method)
