"""Lambdas as steps: the parameter takes the type of what flows in, and mypy checks the body."""

import re

from mypy import nodes
from mypy.errors import ErrorInfo
from mypy.nodes import Expression, LambdaExpr
from mypy.server.subexpr import get_subexpressions
from mypy.types import CallableType, Instance, Type, TypedDictType, get_proper_type

from lcel.mypy.algebra.names import CONFIGS, library_instance
from lcel.mypy.algebra.shapes import (
    ANY,
    Each,
    Input,
    Row,
    Shape,
    as_row,
    depends_on_input,
    either,
    is_unknown,
    members,
    part,
)
from lcel.mypy.rules import routing
from lcel.mypy.rules.functions import INJECTED, settle
from lcel.mypy.rules.summary import Keywords
from lcel.mypy.rules.walk import Flow, Walk
from lcel.mypy.syntax import literals
from lcel.mypy.syntax.checker import TrialCheck

# The errors that mean the body would raise. The others are about style, or about rules for
# TypedDicts that a row need not keep.
FAILURES = {"arg-type", "attr-defined", "call-arg", "call-overload", "index", "operator"}
FAILURES |= {"dict-item", "list-item", "pipeline", "str-format", "type-var", "union-attr"}
KEY_ERRORS = ("has no key", "is not a valid TypedDict key")
# What mypy makes of values of mixed or unknown types, which says nothing about any one of them.
VAGUE = ('"object"', '"Any | None"', "overloaded function")
# The last message of a chat is a `BaseMessage`, whose kind the program knows from its place.
SOME_MESSAGE = re.compile(
    r'BaseMessage( \| Any)?" has no attribute "(\w*tool_call\w+|usage_metadata)"'
)


def lambda_step(walk: Walk, step: LambdaExpr, flow: Flow) -> Shape:
    """The output of a lambda."""
    if not step.arguments or not step.arg_kinds[0].is_positional(star=True):
        walk.blame(step, f"the lambda has no parameter for what {flow.source} gives")
        return ANY
    if any(kind.is_star() for kind in step.arg_kinds):
        return ANY
    walk.supply(step, flow, _keywords(step))
    walk.unfinished |= depends_on_input(flow.shape)
    body = Body(walk, step, flow._replace(shape=left_by(walk, step, flow.shape)))
    if not body.require_keys():
        return ANY
    trial = body.check(walk.as_type(_parameter(body.flow.shape)), _config(walk))
    if error := body.first_failure(trial):
        walk.blame(step, f"the lambda cannot take what {flow.source} gives: {error.message}")
        return ANY
    sides = _sides(step.expr())
    if all(body.names_a_runnable(each, trial) for each in sides):
        return routing.choice(walk, [step], sides, flow.plain())
    result = body.shape(step.expr(), trial)
    # Which of several Runnables a lambda returns may depend on what its input holds.
    return settle(walk if len(members(result)) == 1 else walk.fork(), step, result, flow)


def left_by(walk: Walk, function: Expression, given: Shape) -> Shape:
    """What is known of a function's input once it has run: nothing, if it changes a row's keys."""
    is_dict = isinstance(given, Input) or as_row(given) is not None
    return ANY if is_dict and walk.checker.bindings.changes_input(function) else given


class Body:
    """The body of a lambda, with what flows into its first parameter."""

    def __init__(self, walk: Walk, step: LambdaExpr, flow: Flow) -> None:
        self.walk, self.step, self.flow = walk, step, flow
        self.parts = get_subexpressions(step.expr())

    def path(self, expr: Expression) -> tuple[str, ...] | None:
        """The keys by which the expression reads the input: `("a", "b")` for `x["a"]["b"]`."""
        if isinstance(expr, nodes.NameExpr) and expr.node is self.step.arguments[0].variable:
            return ()
        if isinstance(expr, nodes.IndexExpr) and isinstance(expr.index, nodes.StrExpr):
            base = self.path(expr.base)
            return None if base is None else (*base, expr.index.value)
        return None

    def require_keys(self) -> bool:
        """Require the keys that the body reads whichever way its conditions go."""
        guarded = {each for expr in self.parts for each in _guarded(expr)}
        needs = {expr: _reading(path) for expr in self.parts if (path := self.path(expr))}
        sure = [need for expr, need in (needs | self._handed_on()).items() if expr not in guarded]
        return all(self.walk.require(self.step, self.flow, need) for need in sure)

    def _handed_on(self) -> dict[Expression, Type]:
        """The places where the input is passed to a function for a TypedDict, and that type."""
        found: dict[Expression, Type] = {}
        for call in self.parts:
            if isinstance(call, nodes.CallExpr) and isinstance(call.callee, nodes.RefExpr):
                for position, argument in enumerate(call.args):
                    if self.path(argument) == () and (need := self._formal(call, position)):
                        found[argument] = need
        return found

    def _formal(self, call: nodes.CallExpr, position: int) -> TypedDictType | None:
        helper = get_proper_type(self.walk.checker.type_of(call.callee))
        if not isinstance(helper, CallableType) or call.arg_kinds[position].is_star():
            return None
        name = call.arg_names[position]
        formal = helper.argument_by_name(name) if name else helper.argument_by_position(position)
        need = get_proper_type(formal.typ) if formal and not helper.variables else None
        return need if isinstance(need, TypedDictType) else None

    def check(self, parameter: Type, config: Type) -> TrialCheck:
        checker = self.walk.checker
        further = (each.variable.name for each in self.step.arguments[1:])
        types = [parameter, *(config if name == "config" else ANY for name in further)]
        function = checker.named("builtins.function")
        expected = CallableType(types, self.step.arg_kinds, self.step.arg_names, ANY, function)
        # mypy would compare these by its own, stricter rules for TypedDicts.
        given = self._handed_on()
        trial = checker.trial(self.step, expected, given)
        # The content of a message is text unless the program shows that it expects blocks.
        contents = {expr: checker.named("builtins.str") for expr in _contents(trial)}
        return checker.trial(self.step, expected, given | contents) if contents else trial

    def first_failure(self, trial: TrialCheck) -> ErrorInfo | None:
        """The first error that this input brings about. mypy reports the others itself."""
        may_lack_keys = self.walk.sample or routing.tests_keys(self.step)
        errors = [error for error in trial.errors if _is_failure(error, may_lack_keys)]
        anyway = (
            {(error.line, error.column) for error in self.check(ANY, ANY).errors} if errors else ()
        )
        return next((error for error in errors if (error.line, error.column) not in anyway), None)

    def names_a_runnable(self, expr: Expression, trial: TrialCheck) -> bool:
        """Whether a part of the body is the name of a Runnable from outside the lambda."""
        own = [each.variable for each in self.step.arguments]
        names = (each for each in get_subexpressions(expr) if isinstance(each, nodes.NameExpr))
        outside = isinstance(expr, nodes.RefExpr) and all(each.node not in own for each in names)
        return outside and library_instance(trial.parts.get(expr, ANY), "Runnable") is not None

    def shape(self, expr: Expression, trial: TrialCheck) -> Shape:
        """The shape of a part of the body, which may be a part of the input."""
        found = get_proper_type(trial.parts.get(expr, ANY))
        if (path := self.path(expr)) is not None:
            read = self.flow.shape
            for key in path:
                read = part(read, key)
            # mypy's type has been narrowed by the conditions around the expression.
            if isinstance(read, Input | Row) and (is_unknown(found) or as_row(found)):
                return read
        if isinstance(expr, nodes.ConditionalExpr):
            reached = [each for each in (expr.if_expr, expr.else_expr) if each in trial.parts]
            return either(self.shape(each, trial) for each in reached)
        written = literals.display(self.walk.checker, expr, lambda each: self.shape(each, trial))
        if written is not None:
            return written
        return ANY if is_unknown(found) else found


def _sides(expr: Expression) -> list[Expression]:
    """`a` and `b`, in `a if flag else b`."""
    if isinstance(expr, nodes.ConditionalExpr):
        return _sides(expr.if_expr) + _sides(expr.else_expr)
    return [expr]


def _config(walk: Walk) -> Type:
    """A config's keys. Their values are left open, since a step is given them all filled in."""
    info = walk.checker.defined(*CONFIGS)
    keys = info.typeddict_type.items if info and info.typeddict_type else None
    return walk.as_type(Row(dict.fromkeys(keys, ANY))) if keys else ANY


def _reading(path: tuple[str, ...]) -> Shape:
    return Row({path[0]: _reading(path[1:])}) if path else ANY


def _parameter(shape: Shape) -> Shape:
    """The shape, without the unions that come of putting unlike values in one list or dict."""
    match shape:
        case Each(item):
            return Each(_parameter(item) if len(members(item)) == 1 else ANY)
        case Row(fields):
            return shape._replace(fields={key: _parameter(each) for key, each in fields.items()})
        case Instance(args=[key, _]) if as_row(shape) and part(shape, "") == ANY:
            return shape.copy_modified(args=[key, ANY])
    return shape


def _contents(trial: TrialCheck) -> list[Expression]:
    return [
        expr
        for expr, found in trial.parts.items()
        if isinstance(expr, nodes.MemberExpr)
        and expr.name == "content"
        and len(members(found)) > 1
        and any(map(_is_message, members(trial.parts.get(expr.expr, ANY))))
    ]


def _is_message(shape: Shape) -> bool:
    return isinstance(shape, Instance) and library_instance(shape, "BaseMessage") is not None


def _guarded(expr: Expression) -> list[Expression]:
    """The parts of an expression that may never be evaluated."""
    match expr:
        case nodes.ConditionalExpr():
            return get_subexpressions(expr.if_expr) + get_subexpressions(expr.else_expr)
        case nodes.OpExpr(op="and" | "or"):
            return get_subexpressions(expr.right)
        case nodes.GeneratorExpr() | nodes.DictionaryComprehension():
            outermost = get_subexpressions(expr.sequences[0])
            return [each for each in get_subexpressions(expr) if each not in outermost]
        case LambdaExpr():
            return get_subexpressions(expr)
    return []


def _is_failure(error: ErrorInfo, may_lack_keys: bool) -> bool:
    if any(words in error.message for words in KEY_ERRORS):
        return not may_lack_keys
    vague = any(words in error.message for words in VAGUE) or SOME_MESSAGE.search(error.message)
    return error.code is not None and error.code.code in FAILURES and not vague


def _keywords(step: LambdaExpr) -> Keywords:
    further = {each.variable.name: each.kind for each in step.arguments[1:]}
    optional = (name for name, kind in further.items() if name in INJECTED or kind.is_optional())
    return Keywords(Row(dict.fromkeys(further, ANY), tuple(optional)), takes_any=False)
