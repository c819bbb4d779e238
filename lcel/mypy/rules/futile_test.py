"""A test of a message always has the same answer, and Python says so in silence.

A message or a structured output never equals a text, nor has one in it. A message's `type` is
`"human"` or `"ai"`, and never `"user"` or `"assistant"`. And `add_messages` makes every dict a
message, a stream with several modes gives pairs, and a snapshot's `next` is a tuple.

Bad:

    from langchain_core.language_models import FakeListChatModel

    reply = FakeListChatModel(responses=["Hi"]).invoke("Hello")
    assert reply.type == "assistant"

Good:

    from langchain_core.language_models import FakeListChatModel

    reply = FakeListChatModel(responses=["Hi"]).invoke("Hello")
    assert reply.type == "ai"
"""

from collections.abc import Iterator, Sequence

from mypy import nodes
from mypy.nodes import Expression
from mypy.types import TupleType, get_proper_type

from lcel.mypy.algebra.names import library_instance
from lcel.mypy.algebra.shapes import ANY, as_row
from lcel.mypy.facts.records import Problem
from lcel.mypy.facts.surroundings import surroundings
from lcel.mypy.pipelines.wording import code, describe
from lcel.mypy.syntax import literals
from lcel.mypy.syntax.bindings import Bindings
from lcel.mypy.syntax.calls import callee_name
from lcel.mypy.syntax.control import operands
from lcel.mypy.syntax.uses import TYPE_TESTS
from lcel.mypy.values.kinds import in_common, is_a_model, options
from lcel.mypy.values.trace import Trace

TYPES_BY_ROLE = {"user": "human", "assistant": "ai"}
FUTILE = "so this test always has the same answer"


def check_code(trace: Trace, node: nodes.Node) -> Iterator[Problem]:
    match node:
        case nodes.ComparisonExpr(operators=["==" | "!="], operands=[left, right]):
            yield from _with_a_text(trace, left, right)
            yield from _with_a_text(trace, right, left)
            yield from _with_a_role(trace, left, right)
            yield from _with_the_next_node(trace, left, right)
        case nodes.ComparisonExpr(operators=["in" | "not in"], operands=[text, message]):
            yield from _with_a_text(trace, message, text)
        case nodes.CallExpr(args=[nodes.NameExpr() as name, nodes.NameExpr(name="dict")]):
            if callee_name(node) == "builtins.isinstance":
                yield from _for_a_dict(trace, node, name)
        case nodes.CallExpr(args=[nodes.NameExpr() as name, nodes.StrExpr(value=key), _]):
            if callee_name(node) == "builtins.getattr":
                yield from _for_an_attribute(trace, node, name, key)


def _with_a_text(trace: Trace, message: Expression, text: Expression) -> Iterator[Problem]:
    held = in_common(options(trace.type_of(message) or ANY))
    if held is None or not isinstance(trace.checker.resolve(text), nodes.StrExpr):
        return
    if library_instance(held, "BaseMessage"):
        yield Problem(message, f'"{code(message)}" is a message, {FUTILE}; its text is ".text"')
    elif is_a_model(held):
        kind = describe(trace.checker, held)
        yield Problem(message, f'"{code(message)}" is "{kind}", {FUTILE}; test one of its fields')


def _with_a_role(trace: Trace, read: Expression, role: Expression) -> Iterator[Problem]:
    if not isinstance(read, nodes.MemberExpr) or read.name != "type":
        return
    meant = TYPES_BY_ROLE.get(literals.text(trace.checker, role) or "")
    if meant is None or meant in surroundings(trace.sources.home(read)).keys_read:
        return  # The program may test for both.
    if library_instance(trace.type_of(read.expr), "BaseMessage"):
        yield Problem(role, f'such a message has the type "{meant}", {FUTILE}')


def _with_the_next_node(trace: Trace, read: Expression, name: Expression) -> Iterator[Problem]:
    if not isinstance(read, nodes.MemberExpr) or read.name != "next":
        return
    owner = getattr(get_proper_type(trace.type_of(read.expr)), "partial_fallback", None)
    if library_instance(owner, "StateSnapshot") and literals.text(trace.checker, name):
        yield Problem(read, f'"{code(read)}" is a tuple of names, {FUTILE}; write "in"')


def _for_a_dict(trace: Trace, test: nodes.CallExpr, name: nodes.NameExpr) -> Iterator[Problem]:
    if not _is_all_that_it_is_for(trace.sources.home(test), test, name):
        return
    held = get_proper_type(trace.despite_doubts(name))
    if library_instance(held, "BaseMessage"):
        yield Problem(test, f'"{code(name)}" is a message, and never a dict, {FUTILE}')
    elif isinstance(held, TupleType):
        yield Problem(test, f'"{code(name)}" is a tuple, and never a dict, {FUTILE}')


def _for_an_attribute(
    trace: Trace, test: nodes.CallExpr, name: nodes.NameExpr, key: str
) -> Iterator[Problem]:
    """A graph gives a dict, whatever its state's class. Code that knows that also tries keys."""
    home = trace.sources.home(test)
    for use in _uses(home, name):
        around = home.control.parent(use)
        if not isinstance(around, nodes.CallExpr) or callee_name(around) != "builtins.getattr":
            return
    held = get_proper_type(trace.despite_doubts(name))
    if held and as_row(held) and not hasattr(dict, key):
        problem = f'is a dict, so this always gives its default; write .get("{key}")'
        yield Problem(test, f'"{code(name)}" {problem}')


def _uses(home: Bindings, name: nodes.NameExpr) -> list[Expression]:
    setters = [each.target for each in home.of(name)]
    return [each for each in home.mentions(name.node) if each not in setters]


def _is_all_that_it_is_for(home: Bindings, test: nodes.CallExpr, name: nodes.NameExpr) -> bool:
    """Whether nothing is done with a value that fails the test. Otherwise it is only cautious."""
    uses = _uses(home, name)
    for around in home.control.upwards(test):
        match around:
            case nodes.IfStmt(expr=[nodes.UnaryExpr(op="not", expr=negated)], body=[body]):
                is_skipped = negated is test and isinstance(body.body[-1], nodes.ContinueStmt)
                is_handled = any(home.control.is_inside(use, body) for use in uses)
                is_handled |= any(_is_tested_for_another(home, use) for use in uses)
                return is_skipped and not is_handled
            case nodes.IfStmt(expr=[condition], body=[body]):
                guarded = [condition, body]
            case nodes.GeneratorExpr(left_expr=condition):
                guarded = [condition]
            case nodes.Statement():
                return False
            case _:
                continue
        are_guarded = all(_is_in_any(home, use, guarded) for use in uses)
        return test in operands(condition, "and") and are_guarded
    return False


def _is_tested_for_another(home: Bindings, use: Expression) -> bool:
    match home.control.parent(use):
        case nodes.CallExpr(args=[_, kind]) as call if callee_name(call) in TYPE_TESTS:
            return getattr(kind, "name", None) != "dict"
    return False


def _is_in_any(home: Bindings, use: Expression, parts: Sequence[nodes.Node]) -> bool:
    return any(home.control.is_inside(use, part) for part in parts)
