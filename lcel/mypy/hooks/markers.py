"""Hooks where mypy offers none: before a statement whose steps may be `Any`, and after a module.

mypy asks no plugin about `prompt | model` or `chain.invoke(...)` if one side is `Any`. So as it
starts on one of the user's modules, a call that does nothing is put before each such statement,
and the hook for that call gives mypy the stand-ins of `syntax.checker`. Another such call, at the
top of the module, has itself put off until all else is checked.
"""

from functools import lru_cache
from itertools import pairwise

from mypy import nodes
from mypy.nodes import CallExpr, Expression, MypyFile
from mypy.plugin import AnalyzeTypeContext, MethodContext
from mypy.server.subexpr import get_subexpressions
from mypy.types import CallableType, Instance, NoneType, Type

from lcel.mypy import survey
from lcel.mypy.algebra.names import FOLLOWED_METHODS, LIBRARIES
from lcel.mypy.hooks import ending
from lcel.mypy.syntax import redefinitions, twins, workers
from lcel.mypy.syntax.bindings import Bindings
from lcel.mypy.syntax.checker import Checker
from lcel.mypy.syntax.private import module_being_read
from lcel.mypy.syntax.sources import is_users
from lcel.mypy.syntax.statements import blocks, evaluated_by, is_pipe, method_name, within

BEFORE_STATEMENT = "builtins.str.__sizeof__"
AFTER_MODULE = "builtins.str.__getnewargs__"
MARKING_FUNCTION = "_<lcel>"
WITH_VALUES = (nodes.AssignmentStmt, nodes.ExpressionStmt, nodes.ReturnStmt)
WITH_HEADS = (nodes.AssertStmt, nodes.ForStmt, nodes.IfStmt, nodes.WithStmt)


class ModuleStart:
    """A hook on the annotation `str`. The first one that mypy reads in a module is `__name__`'s."""

    def __init__(self, lookup: twins.Lookup) -> None:
        self.is_busy: bool = False
        self._lookup = lookup

    def __call__(self, ctx: AnalyzeTypeContext) -> Type:
        module = module_being_read(ctx)
        if module and ctx.type.line < 0 and "__name__" not in module.names and is_users(module):
            _prepare(module, is_surveyed=survey.is_on(ctx.api.options))
            twins.promote(module, self._lookup)
        self.is_busy = True  # So that mypy reads the annotation as it always does.
        try:
            return ctx.api.analyze_type(ctx.type)
        finally:
            self.is_busy = False


def _prepare(module: MypyFile, *, is_surveyed: bool) -> None:
    if any(getattr(each, "name", None) == MARKING_FUNCTION for each in module.defs[:3]):
        return  # The daemon reads the same statements again.
    if is_surveyed:
        redefinitions.separate(module)
        workers.spell_out(module)
    statements = [*within(module, nested=True)]
    # In the body of a `TypedDict` or an enum, mypy refuses any other statement.
    fields = {id(each.defs.body) for each in statements if isinstance(each, nodes.ClassDef)}
    has_markers = False
    for block in blocks(module):
        if id(block) not in fields and any(map(_may_have_steps, block)):
            block[:] = [each for statement in block for each in _marked(statement)]
            has_markers = True
    if has_markers or is_surveyed or any(map(_imports_a_library, statements)):
        first = module.defs[0] if module.defs else None
        has_docstring = isinstance(getattr(first, "expr", None), nodes.StrExpr)
        start = 1 if has_docstring else 0
        module.defs[start:start] = _module_markers()


def _module_markers() -> list[nodes.Statement]:
    """mypy may check the top level and the functions apart, and its daemon only one of them."""
    top = nodes.Context(1, 0)
    signature = CallableType([], [], [], NoneType(), Instance(nodes.FakeInfo("Not set yet"), []))
    function = nodes.FuncDef(
        MARKING_FUNCTION, [], nodes.Block([_marker(AFTER_MODULE, top)]), signature
    )
    for node in (function, function.body):
        node.set_line(1, 0, 1, 0)
    return [_marker(AFTER_MODULE, top), function]


def _imports_a_library(statement: nodes.Statement) -> bool:
    return isinstance(statement, nodes.ImportFrom) and statement.id.startswith(LIBRARIES)


def _may_have_steps(statement: nodes.Statement) -> bool:
    values = evaluated_by(statement) if isinstance(statement, (*WITH_VALUES, *WITH_HEADS)) else []
    parts = (part for each in values for part in get_subexpressions(each))
    return any(is_pipe(each) or method_name(each) in FOLLOWED_METHODS for each in parts)


def _marked(statement: nodes.Statement) -> list[nodes.Statement]:
    if _may_have_steps(statement):
        return [_marker(BEFORE_STATEMENT, statement), statement]
    return [statement]


def _marker(method: str, at: nodes.Context) -> nodes.Statement:
    call = CallExpr(nodes.MemberExpr(nodes.StrExpr(""), method.rpartition(".")[2]), [], [], [])
    marker = nodes.ExpressionStmt(call)
    for node in (marker, *get_subexpressions(call)):
        node.set_line(at.line, at.column, at.line, at.column)
    return marker


def _is_a_marker(call: nodes.Context) -> bool:
    """The program's own calls of those methods take up room."""
    return call.column == call.end_column and call.line == call.end_line


def before_statement(ctx: MethodContext) -> Type:
    checker = Checker(ctx.api)
    if checker.is_checking() and _is_a_marker(ctx.context):
        for value in _following(checker.bindings).get(ctx.context, ()):
            # In a loop mypy comes by again, and the stand-ins of its last visit must go first.
            checker.override(dict.fromkeys(get_subexpressions(value)))
            checker.override(checker.stand_ins(value, {}))
    return ctx.default_return_type


def after_module(ctx: MethodContext) -> Type:
    checker = Checker(ctx.api)
    if not _is_a_marker(ctx.context) or checker.is_silent() or checker.is_skipping_bodies():
        return ctx.default_return_type
    if checker.is_last_pass():
        with checker.ending():
            ending.check_module(checker)
    else:
        checker.put_off(_marker(AFTER_MODULE, ctx.context))
    return ctx.default_return_type


@lru_cache(maxsize=16)
def _following(bindings: Bindings) -> dict[nodes.Context, list[Expression]]:
    """What is evaluated next, after each expression that is a statement."""
    pairs = (pair for block in blocks(bindings.module) for pair in pairwise(block))
    return {a.expr: evaluated_by(b) for a, b in pairs if isinstance(a, nodes.ExpressionStmt)}
