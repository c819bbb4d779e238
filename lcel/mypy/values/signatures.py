"""The ways to call a function, and whether a call has the shape of one of them."""

from mypy import nodes
from mypy.argmap import map_actuals_to_formals
from mypy.nodes import CallExpr, Expression, MemberExpr
from mypy.types import CallableType, FunctionLike, Instance, Type, get_proper_type

from lcel.mypy.algebra.names import (
    is_library_class,
    is_library_method,
    library_base,
    library_name,
)
from lcel.mypy.algebra.phrases import suggestion
from lcel.mypy.algebra.shapes import ANY
from lcel.mypy.facts.records import Problem
from lcel.mypy.pipelines.wording import code
from lcel.mypy.syntax.calls import Call, callee_name
from lcel.mypy.syntax.statements import without_decorators
from lcel.mypy.values.kinds import is_a_model, options
from lcel.mypy.values.trace import Trace


def is_librarys_call(trace: Trace, call: CallExpr) -> bool:
    if not isinstance(call.callee, MemberExpr) or call.callee.node is not None:
        made = getattr(call.callee, "node", None)
        is_a_providers = isinstance(made, nodes.TypeInfo) and _is_a_providers(made)
        return is_a_providers or library_name(callee_name(call)) is not None
    match options(trace.type_of(call.callee.expr) or ANY):
        case [Instance(type=info)]:
            return is_library_method(info, call.callee.name)
    owner = getattr(call.callee.expr, "node", None)
    return isinstance(owner, nodes.TypeInfo) and is_library_method(owner, call.callee.name)


def _is_a_providers(made: nodes.TypeInfo) -> bool:
    """Whether it is a model of an installed package, such as `ChatOpenAI`."""
    is_a_chat_model = library_base(made, "BaseChatModel") is not None
    return is_a_chat_model and made.module_name.startswith("langchain_")


def signatures(trace: Trace, call: CallExpr) -> list[CallableType]:
    """The ways to call the function, or none if they are not known."""
    callee = call.callee
    checker = trace.checker
    if getattr(getattr(callee, "node", None), "typeddict_type", None):
        return []  # To call a `TypedDict` is to call `dict`.
    owner = trace.evident(callee.expr) if isinstance(callee, MemberExpr) else None
    if owner and isinstance(callee, MemberExpr) and len(options(owner)) == 1:
        held = get_proper_type(checker.member(options(owner)[0], callee.name).type)
    else:
        held = get_proper_type(checker.known_type(callee))
    if not isinstance(held, FunctionLike) or _is_made_up(held):
        return []
    return held.items


def _is_made_up(function: FunctionLike) -> bool:
    """LangChain's models take aliases and convert values, which their fields do not show."""
    if not function.is_type_obj() or not is_library_class(function.type_object()):
        return False
    constructor = function.type_object().get("__init__")
    if constructor is None:
        return True
    return constructor.plugin_generated and is_a_model(function.items[0].ret_type)


def wrong_shape(trace: Trace, call: CallExpr, ways: list[CallableType]) -> Problem | None:
    """An unknown keyword, or too many or too few arguments, in a call that no way takes."""
    if not ways or Call(call).is_spread:
        return None
    written = call
    if any(map(_hides_keywords, ways)):
        call = _with_only(call, {name for way in ways for name in way.arg_names})
        if any(trace.checker.takes(each, call) for each in ways):
            return None
    if len(ways) > 1 and not call.args:
        return None  # Overloads often leave out a default that their function has.
    name = f'"{code(call.callee)}"'
    known = [each for way in ways for each in way.arg_names if each]
    for keyword, value in zip(call.arg_names, call.args):
        if keyword and keyword not in known and not any(each.is_kw_arg for each in ways):
            return Problem(
                value, f'{name} takes no keyword "{keyword}"{suggestion(keyword, known)}'
            )
    parameters = zip(ways[0].arg_names, ways[0].arg_kinds)
    required = ", ".join(each or "_" for each, kind in parameters if kind.is_required())
    return Problem(written, f"{name} is called with the wrong arguments: it needs ({required})")


def _with_only(call: CallExpr, keywords: set[str | None]) -> CallExpr:
    kept = [at for at, name in enumerate(call.arg_names) if name is None or name in keywords]
    shorter = CallExpr(
        call.callee,
        [call.args[at] for at in kept],
        [call.arg_kinds[at] for at in kept],
        [call.arg_names[at] for at in kept],
    )
    shorter.set_line(call)
    return shorter


def _hides_keywords(signature: CallableType) -> bool:
    """LangGraph takes its former keywords in a `**kwargs` that is declared to be empty."""
    written: object = signature.definition
    if signature.is_type_obj():
        written = signature.type_object().get_method("__init__")
    declared = getattr(without_decorators(written), "type", None)
    return any(each.unpack_kwargs for each in getattr(declared, "items", ()))


def formal(call: CallExpr, signature: CallableType, argument: Expression) -> Type:
    formals = map_actuals_to_formals(
        call.arg_kinds, call.arg_names, signature.arg_kinds, signature.arg_names, lambda _: ANY
    )
    index = call.args.index(argument)
    unpacked = signature.with_unpacked_kwargs()
    keyword = call.arg_names[index]
    if keyword and keyword in unpacked.arg_names and not unpacked.is_kw_arg:
        return unpacked.arg_types[unpacked.arg_names.index(keyword)]
    for actuals, kind, declared in zip(formals, signature.arg_kinds, signature.arg_types):
        if index in actuals and kind != nodes.ARG_STAR2 and not call.arg_kinds[index].is_star():
            return declared
    return ANY
