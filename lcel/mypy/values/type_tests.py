"""What a program's own tests, such as `isinstance`, and its changes in place say about a value."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

from mypy import nodes
from mypy.literals import literal_hash
from mypy.nodes import CallExpr, Expression, TypeInfo
from mypy.types import Instance

from lcel.mypy.algebra.names import library_base
from lcel.mypy.syntax.bindings import Bindings
from lcel.mypy.syntax.calls import callee_name
from lcel.mypy.syntax.control import operands
from lcel.mypy.syntax.uses import TYPE_TESTS

#: To ask for one of these is to tell messages apart, and not to doubt that it is one.
OF_SOME_MESSAGES = ("tool_calls", "tool_call_id", "usage_metadata")


def is_doubted(home: Bindings, expr: Expression) -> bool:
    """Whether the program asks what this is, or alters this item: it may be of any type."""
    key = literal_hash(expr)
    return key is not None and key in _doubted(home)


def proven_message(home: Bindings, name: Expression) -> Instance | None:
    """The class of message that an `isinstance` has found on the way to this use of a name."""
    for test in passed_tests(home, name):
        match test:
            case CallExpr(args=[tested, nodes.RefExpr(node=TypeInfo() as info)]):
                is_this = callee_name(test) == "builtins.isinstance" and _are_one(
                    home, tested, name
                )
                if is_this and library_base(info, "BaseMessage"):
                    return Instance(info, [])
    return None


@lru_cache(maxsize=64)
def _doubted(home: Bindings) -> set[object]:
    asked = [each.args[0] for each in home.calls if _is_a_doubt(each)]
    asked += [each.subject for each in home.statements if isinstance(each, nodes.MatchStmt)]
    asked += [each.expr for each in home.attributes_named("__class__") if _is_compared(home, each)]
    return {literal_hash(each) for each in (*asked, *_altered(home))}


def _altered(home: Bindings) -> Iterator[Expression]:
    """The items that are replaced, or that get a message as a dict, a pair or a text."""
    for item in home.items_set:
        is_computed = not isinstance(item.index, nodes.StrExpr | nodes.IntExpr | nodes.UnaryExpr)
        yield item.base if is_computed else item
    for call in home.calls:
        match call:
            case CallExpr(
                callee=nodes.MemberExpr(name="append", expr=nodes.IndexExpr() as item),
                args=[nodes.DictExpr() | nodes.TupleExpr() | nodes.StrExpr()],
            ):
                yield item


def _is_a_doubt(call: CallExpr) -> bool:
    has_a_default = callee_name(call) == "builtins.getattr" and len(call.args) == 3
    if not call.args or not (callee_name(call) in TYPE_TESTS or has_a_default):
        return False
    return not any(getattr(each, "value", None) in OF_SOME_MESSAGES for each in call.args[1:2])


def _is_compared(home: Bindings, expr: Expression) -> bool:
    return isinstance(home.control.parent(expr), nodes.ComparisonExpr)


def _are_one(home: Bindings, first: Expression, second: Expression) -> bool:
    """Whether two names are the same, with no assignment between them."""
    if not isinstance(first, nodes.NameExpr) or literal_hash(first) != literal_hash(second):
        return False
    first_setters = [each.target for each in home.reaching(first) if each.value is not first]
    second_setters = [each.target for each in home.reaching(second) if each.value is not second]
    return first_setters == second_setters


def passed_tests(home: Bindings, expr: Expression) -> Iterator[Expression]:
    """The conditions that are true wherever an expression runs."""
    for inner, outer in pairwise(home.control.upwards(expr)):
        match outer:
            case nodes.IfStmt() if inner is outer.body[0]:
                yield from operands(outer.expr[0], "and")
            case nodes.ConditionalExpr() if inner is outer.if_expr:
                yield from operands(outer.cond, "and")
            case nodes.OpExpr(op="and") if inner is outer.right:
                yield from operands(outer.left, "and")
            case nodes.GeneratorExpr() if inner is outer.left_expr:
                for condition in outer.condlists[-1]:
                    yield from operands(condition, "and")
