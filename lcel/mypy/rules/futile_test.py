"""A test of a message always has the same answer, and Python says so in silence.

A message or a structured output never equals a text, nor has one in it. A message's `type` is
`"human"` or `"ai"`, and never `"user"` or `"assistant"`. And `add_messages` makes every dict a
message.

Bad:

    from langchain_core.language_models import FakeListChatModel

    reply = FakeListChatModel(responses=["Hi"]).invoke("Hello")
    assert reply.type == "assistant"

Good:

    from langchain_core.language_models import FakeListChatModel

    reply = FakeListChatModel(responses=["Hi"]).invoke("Hello")
    assert reply.type == "ai"
"""

from collections.abc import Iterator

from mypy import nodes
from mypy.nodes import Expression

from lcel.mypy.algebra.names import library_instance
from lcel.mypy.algebra.shapes import ANY
from lcel.mypy.facts.records import Problem
from lcel.mypy.facts.surroundings import surroundings
from lcel.mypy.pipelines.wording import code, describe
from lcel.mypy.syntax import literals
from lcel.mypy.syntax.calls import callee_name
from lcel.mypy.values.kinds import in_common, is_a_model, options
from lcel.mypy.values.trace import Trace
from lcel.mypy.values.type_tests import conjuncts

TYPES_BY_ROLE = {"user": "human", "assistant": "ai"}
FUTILE = "so this test always has the same answer"


def check_code(trace: Trace, node: nodes.Node) -> Iterator[Problem]:
    match node:
        case nodes.ComparisonExpr(operators=["==" | "!="], operands=[left, right]):
            yield from _with_a_text(trace, left, right)
            yield from _with_a_text(trace, right, left)
            yield from _with_a_role(trace, left, right)
        case nodes.ComparisonExpr(operators=["in" | "not in"], operands=[text, message]):
            yield from _with_a_text(trace, message, text)
        case nodes.CallExpr(args=[nodes.NameExpr() as name, nodes.NameExpr(name="dict")]):
            if callee_name(node) == "builtins.isinstance":
                yield from _for_a_dict(trace, node, name)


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


def _for_a_dict(trace: Trace, test: nodes.CallExpr, name: nodes.NameExpr) -> Iterator[Problem]:
    """It is reported only if nothing is done with a value that fails the test."""
    home = trace.sources.home(test)
    branch = next(
        (each for each in home.control.upwards(test) if isinstance(each, nodes.Statement)), None
    )
    if not isinstance(branch, nodes.IfStmt) or test not in conjuncts(branch.expr[0]):
        return
    setters = [each.target for each in home.of(name)]
    for use in home.mentions(name.node):
        is_guarded = any(home.control.is_inside(use, part) for part in (*branch.expr, *branch.body))
        if not is_guarded and use not in setters:
            return
    if library_instance(trace.despite_doubts(name), "BaseMessage"):
        yield Problem(test, f'"{code(name)}" is a message, and never a dict, {FUTILE}')
