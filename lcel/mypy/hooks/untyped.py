"""A hook where mypy offers none: before a statement whose steps may be `Any`.

mypy asks no plugin about `prompt | model` or `chain.invoke(...)` if one side is `Any`. So as it
starts on one of the user's modules, a call that does nothing is put before each such statement,
and the hook for that call gives mypy the stand-ins of `syntax.checker`.
"""

from functools import lru_cache
from itertools import pairwise

from mypy import nodes
from mypy.nodes import CallExpr, Expression, MypyFile
from mypy.plugin import AnalyzeTypeContext, MethodContext
from mypy.server.subexpr import get_subexpressions
from mypy.types import AnyType, Type, get_proper_type

from lcel.mypy.algebra.names import FOLLOWED_METHODS, RUNNABLES, RUNNING
from lcel.mypy.hooks import surveying
from lcel.mypy.syntax import literals
from lcel.mypy.syntax.bindings import Bindings
from lcel.mypy.syntax.checker import Checker
from lcel.mypy.syntax.other_modules import is_users
from lcel.mypy.syntax.private import module_being_read
from lcel.mypy.syntax.statements import (
    blocks,
    evaluated_by,
    is_pipe,
    method_name,
    receiver,
    unconditional,
    within,
)

MARKER = "builtins.str.__sizeof__"
WITH_VALUES = (nodes.AssignmentStmt, nodes.ExpressionStmt, nodes.ReturnStmt)
WITH_HEADS = (nodes.AssertStmt, nodes.ForStmt, nodes.IfStmt, nodes.WithStmt)


class ModuleStart:
    """A hook on the annotation `str`. The first one that mypy reads in a module is `__name__`'s."""

    def __init__(self) -> None:
        self.is_busy = False

    def __call__(self, ctx: AnalyzeTypeContext) -> Type:
        if (
            ctx.type.line < 0
            and "__name__" not in (module := module_being_read(ctx)).names
            and is_users(module)
        ):
            _mark(module)
        self.is_busy = True  # So that mypy reads the annotation as it always does.
        try:
            return ctx.api.analyze_type(ctx.type)
        finally:
            self.is_busy = False


def _mark(module: MypyFile) -> None:
    fields = {
        id(each.defs.body)
        for each in within(module, nested=True)
        if isinstance(each, nodes.ClassDef)
    }
    for block in blocks(module):
        if id(block) not in fields:
            block[:] = [each for statement in block for each in _marked(statement)]


def _marked(statement: nodes.Statement) -> list[nodes.Statement]:
    values = evaluated_by(statement) if isinstance(statement, (*WITH_VALUES, *WITH_HEADS)) else []
    parts = (part for each in values for part in get_subexpressions(each))
    if not any(is_pipe(each) or method_name(each) in FOLLOWED_METHODS for each in parts):
        return [statement]
    call = CallExpr(nodes.MemberExpr(nodes.StrExpr(""), MARKER.rpartition(".")[2]), [], [], [])
    marker = nodes.ExpressionStmt(call)
    for node in (marker, *get_subexpressions(call)):
        node.set_line(statement.line, statement.column, statement.line, statement.column)
    return [marker, statement]


def before_statement(ctx: MethodContext) -> Type:
    checker = Checker(ctx.api)
    if checker.is_checking() and checker.defined(*RUNNABLES):
        for value in _following(checker.bindings).get(ctx.context, ()):
            checker.override(dict.fromkeys(get_subexpressions(value)))
            checker.override(checker.stand_ins(value, {}))
            if checker.is_surveying(value):
                _note_lost(checker, value)
    return ctx.default_return_type


@lru_cache(maxsize=1)
def _following(bindings: Bindings) -> dict[nodes.Context, list[Expression]]:
    """What is evaluated next, after each expression that is a statement."""
    pairs = (pair for block in blocks(bindings.module) for pair in pairwise(block))
    return {a.expr: evaluated_by(b) for a, b in pairs if isinstance(a, nodes.ExpressionStmt)}


def _note_lost(checker: Checker, value: Expression) -> None:
    """An unknown value that is run on a dict, or is made with `|`, is no model but a pipeline."""
    for call in unconditional(value):
        if isinstance(call, CallExpr) and method_name(call) in RUNNING and call.args:
            step, origin = receiver(call), checker.resolve(receiver(call))
            is_one = is_pipe(origin) or literals.keyed(checker, call.args[0]) is not None
            if is_one and isinstance(get_proper_type(checker.type_of(step)), AnyType):
                surveying.lost_pipeline(
                    checker,
                    origin if is_pipe(origin) and checker.is_in_scope(origin) else call,
                    step,
                )
