"""The user's methods and hooks that the libraries call, and what they are then given."""

from mypy import nodes
from mypy.erasetype import erase_typevars
from mypy.nodes import CallExpr, Expression, FuncDef, TypeInfo
from mypy.types import CallableType, Instance, Type, get_proper_type

from lcel.mypy.algebra.names import library_name
from lcel.mypy.algebra.shapes import ANY
from lcel.mypy.facts.middleware import hook_of
from lcel.mypy.syntax.checker import Checker
from lcel.mypy.syntax.statements import without_decorators
from lcel.mypy.values.kinds import argument_of, can_be, is_librarys, options

MIDDLEWARE = "langchain.agents.middleware.types.AgentMiddleware"


def overridden_by(checker: Checker, function: FuncDef) -> FuncDef | None:
    """The library's method in whose place a function runs."""
    if function.info:
        is_plain = not (function.is_static or function.is_class or function.is_property)
        return _inherited(function.info.mro[1:], function.name) if is_plain else None
    hook = hook_of(checker.sources, function)
    base = checker.defined(MIDDLEWARE)
    if hook is None or base is None:
        return None
    return _inherited([base], f"a{hook}" if function.is_coroutine else hook)


def _inherited(bases: list[TypeInfo], name: str) -> FuncDef | None:
    if name.startswith("__"):
        return None  # Python calls these, with what the user's own code gives.
    for base in bases:
        if name in base.names:
            method = without_decorators(base.names[name].node)
            if not isinstance(method, FuncDef) or method.is_property:
                return None
            return method if library_name(base.fullname) else None
    return None


def signature_of(method: FuncDef | None) -> CallableType | None:
    """Without `self`, and with `Any` for what a subclass may choose."""
    if method is None or not isinstance(method.type, CallableType):
        return None
    declared = get_proper_type(erase_typevars(method.type))
    assert isinstance(declared, CallableType)
    return declared.copy_modified(
        arg_types=declared.arg_types[1:],
        arg_kinds=declared.arg_kinds[1:],
        arg_names=declared.arg_names[1:],
    )


def given_by_a_library(checker: Checker, expr: Expression) -> Type | None:
    """A parameter of such a function, or a call of its `handler`, however it is annotated."""
    if isinstance(expr, CallExpr):
        handler = get_proper_type(_parameter(checker, expr.callee))
        return _result_of(checker, handler) if isinstance(handler, CallableType) else None
    given = _parameter(checker, expr)
    if given is None or not _is_or_holds_librarys(given):
        return None
    assert isinstance(expr, nodes.NameExpr) and isinstance(expr.node, nodes.Var)
    annotation = checker.declared_type(expr.node, checker.sources.home(expr))
    # A right annotation may say more, such as the type of an agent's context.
    is_right = _is_or_holds_librarys(annotation) and can_be(annotation, given)
    return None if is_right else given


def _parameter(checker: Checker, name: Expression) -> Type | None:
    """What the library's method declares for the parameter that a name stands for."""
    if not isinstance(name, nodes.NameExpr) or not isinstance(name.node, nodes.Var):
        return None
    home = checker.sources.home(name)
    function = home.parameters.get(name.node)
    if function is None or any(each.value is not name for each in home.reaching(name)):
        return None
    signature = signature_of(overridden_by(checker, function))
    if signature is None:
        return _of_a_dynamic_prompt(checker, function)
    parameters = checker.sources.undecorated(function).parameters
    for position, parameter in enumerate(parameters):
        if parameter.variable is name.node and not parameter.kind.is_star():
            return _declared(signature, parameter, position)
    return None


def _declared(signature: CallableType, parameter: nodes.Argument, position: int) -> Type | None:
    name = parameter.variable.name
    if name in signature.arg_names:
        return signature.arg_types[signature.arg_names.index(name)]
    # Under another name, it gets what is always passed in its place.
    is_passed = signature.arg_kinds[position : position + 1] == [nodes.ARG_POS]
    return signature.arg_types[position] if is_passed and parameter.kind == nodes.ARG_POS else None


def _of_a_dynamic_prompt(checker: Checker, function: FuncDef) -> Type | None:
    """Its one parameter is the request that `wrap_model_call` gets."""
    base = checker.defined(MIDDLEWARE)
    if base is None or hook_of(checker.sources, function) != "dynamic_prompt":
        return None
    signature = signature_of(_inherited([base], "wrap_model_call"))
    return signature.arg_types[0] if signature and len(function.arguments) == 1 else None


def _result_of(checker: Checker, handler: CallableType) -> Type | None:
    awaited = argument_of(handler.ret_type, "typing.Awaitable")
    if not _is_or_holds_librarys(awaited or handler.ret_type):
        return None
    return checker.named("typing.Coroutine", ANY, ANY, awaited) if awaited else handler.ret_type


def _is_or_holds_librarys(held: Type) -> bool:
    """Whether it is one of the libraries' values, or a list of them, or a list of such lists."""
    found = options(held)
    for each in found:
        item = argument_of(each, "typing.Sequence") if isinstance(each, Instance) else None
        is_a_list = item is not None and item != each and _is_or_holds_librarys(item)
        if not (is_librarys(each) or is_a_list):
            return False
    return bool(found)
