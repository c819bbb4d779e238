"""The hook for a call of one of lcel's compiled graphs, whose output mypy is to know."""

from collections.abc import Sequence

from mypy.nodes import (
    CallExpr,
    ComparisonExpr,
    Expression,
    ForStmt,
    MatchStmt,
    MemberExpr,
    NameExpr,
    TupleExpr,
)
from mypy.plugin import MethodSigContext
from mypy.types import (
    CallableType,
    Instance,
    TupleType,
    Type,
    TypedDictType,
    UnionType,
    get_proper_type,
)

from lcel.mypy.algebra.names import is_ours
from lcel.mypy.algebra.shapes import ANY, literal_text, members
from lcel.mypy.facts.records import INTERRUPT
from lcel.mypy.facts.surroundings import surroundings
from lcel.mypy.hooks import running
from lcel.mypy.syntax import literals
from lcel.mypy.syntax.bindings import Bindings
from lcel.mypy.syntax.calls import Call
from lcel.mypy.syntax.checker import Checker


def called(ctx: MethodSigContext) -> CallableType:
    """The signature for one call. What the call is given is checked at the end of the module."""
    checker = Checker(ctx.api)
    signature = running.run(ctx)
    match ctx.context, get_proper_type(ctx.type):
        case CallExpr(callee=MemberExpr() as method) as expr, Instance() as held:
            call = Call(expr, method.name, method.expr)
        case _:
            return signature
    depth = running.MODES[call.name].depth
    if depth is None or "return_exceptions" in call.keywords:
        return signature
    if not is_ours(held.type):
        # With `**options`, mypy takes the first overload, which is for `version="v2"`.
        if call.is_spread:
            return _giving(signature, depth, ANY)
        # A `MessageGraph` is declared to give a dict as well, and gives a list.
        may_give_a_list = "MessageGraph" in checker.bindings.imported_from("langgraph").values()
        return _giving(signature, depth, ANY) if may_give_a_list else signature
    declared = running.inside(signature.ret_type, depth)
    if (modes := literals.items(checker, call.argument("stream_mode"))) is not None:
        output = _labelled(checker, call, declared, {literals.text(checker, m) for m in modes})
    else:
        output = _with_questions(checker, declared)
    return _giving(signature, depth, output)


def _giving(signature: CallableType, depth: int, output: Type) -> CallableType:
    result = running.replaced_inside(signature.ret_type, depth, output)
    return signature.copy_modified(ret_type=result)


def _with_questions(checker: Checker, output: Type) -> Type:
    """Only a program that looks for the questions of a pause has to know of that key."""
    state = get_proper_type(output)
    is_wanted = INTERRUPT in surroundings(checker.bindings).keys_read
    if not isinstance(state, TypedDictType) or not is_wanted:
        return output
    items = {**state.items, INTERRUPT: checker.named("builtins.list", ANY)}
    return TypedDictType(items, state.required_keys, set(), state.fallback)


def _labelled(checker: Checker, call: Call, declared: Type, modes: set[str | None]) -> Type:
    """The chunks of a list of modes, without those of the modes that it leaves out."""
    found = []
    for option in members(declared):
        if not isinstance(option, TupleType):
            return declared
        *labels, chunk = option.items
        if None in modes or literal_text(get_proper_type(labels[-1])) in modes:
            chunk = ANY if _is_unpacked(checker, call) else _with_questions(checker, chunk)
            found.append(option.copy_modified(items=[*labels, chunk]))
    return UnionType.make_union(found) if found else declared


def _is_unpacked(checker: Checker, call: Call) -> bool:
    """Whether it is read as in `for mode, chunk in ...`, after which mypy narrows nothing."""
    home = checker.bindings
    size = 3 if literals.is_set(call.argument("subgraphs")) else 2
    loop = home.control.parent(call.expr)
    around = loop if isinstance(loop, ForStmt) else home.control.function_around(call.expr)
    for target in home.expressions:
        if not isinstance(target, TupleExpr) or len(target.items) != size:
            continue
        # The mode is a name that the program goes on to compare or to match.
        is_beside = around is None or home.control.is_inside(target, around)
        if is_beside and any(_is_tested(home, each) for each in _mentions(home, target.items[-2])):
            return True
    return False


def _mentions(home: Bindings, name: Expression) -> Sequence[Expression]:
    return home.mentions(home.symbol(name)) if isinstance(name, NameExpr) else []


def _is_tested(home: Bindings, mention: Expression) -> bool:
    around = home.control.parent(mention)
    return isinstance(around, ComparisonExpr | MatchStmt) or (
        isinstance(around, TupleExpr) and isinstance(home.control.parent(around), MatchStmt)
    )
