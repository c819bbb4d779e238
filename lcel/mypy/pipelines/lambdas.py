"""Lambdas as steps: the parameter takes the type of what flows in, and mypy checks the body."""

from collections.abc import Iterator

from mypy import nodes
from mypy.errors import ErrorInfo
from mypy.nodes import Expression, LambdaExpr
from mypy.server.subexpr import get_subexpressions
from mypy.types import CallableType, Instance, Type, TypedDictType, TypeVarType, get_proper_type

from lcel.mypy.algebra.failures import MISSING_KEY, in_plain_words, is_doubtful, is_failure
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
from lcel.mypy.pipelines import routing
from lcel.mypy.pipelines.annotations import believed
from lcel.mypy.pipelines.functions import INJECTED, settle
from lcel.mypy.pipelines.summary import FurtherParameters
from lcel.mypy.pipelines.walk import Inflow, Walk
from lcel.mypy.syntax import literals
from lcel.mypy.syntax.calls import Call
from lcel.mypy.syntax.inputs import InputUses
from lcel.mypy.syntax.private import TrialCheck, Types
from lcel.mypy.syntax.sources import Callee


def lambda_step(walk: Walk, step: LambdaExpr, flow: Inflow) -> Shape:
    """The output of a lambda."""
    if not step.arguments or not step.arg_kinds[0].is_positional(star=True):
        walk.blame(step, "not-a-step", f"the lambda has no parameter for what {flow.source} gives")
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
        walk.blame(
            step,
            "missing-key" if MISSING_KEY.search(error.message) else "wrong-input",
            f"the lambda cannot take what {flow.source} gives: {in_plain_words(error.message)}",
        )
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
    uses = InputUses.of(walk.checker.sources, function) if is_dict else None
    return ANY if uses and uses.is_changed else given


class Body:
    """The body of a lambda, with what flows into its first parameter."""

    def __init__(self, walk: Walk, step: LambdaExpr, flow: Inflow) -> None:
        self.walk: Walk = walk
        self.step: LambdaExpr = step
        self.flow: Inflow = flow
        self.reads: InputUses = InputUses(walk.checker.sources, Callee(step, {}, step.arguments))

    def require_keys(self) -> bool:
        """Require the keys that the body reads whichever way its conditions go."""
        handed_on = self._handed_on()
        sure = self.reads.sure_parts
        needs = [_reading(path) for path in map(self.reads.path, sure) if path]
        needs += [handed_on[each] for each in sure if each in handed_on]
        return all(self.walk.require(self.step, self.flow, need) for need in needs)

    def _handed_on(self) -> dict[Expression, Type]:
        """The places where the input is passed to a function for a TypedDict, and that type."""
        found: dict[Expression, Type] = {}
        for call in self.reads.parts:
            if isinstance(call, nodes.CallExpr) and isinstance(call.callee, nodes.RefExpr):
                for position, argument in enumerate(call.args):
                    if self.reads.path(argument) == () and (need := self._formal(call, position)):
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
        types = [parameter]
        for further in self.step.arguments[1:]:
            types.append(config if further.variable.name == "config" else ANY)
        function = checker.named("builtins.function")
        expected = CallableType(types, self.step.arg_kinds, self.step.arg_names, ANY, function)
        # mypy would compare these by its own, stricter rules for TypedDicts.
        given = self._handed_on()
        trial = checker.trial(self.step, expected, given)
        # The content of a message is text unless the program shows that it expects blocks.
        contents = {expr: checker.named("builtins.str") for expr in _contents(trial)}
        corrected = self._helpers(trial) | contents
        return checker.trial(self.step, expected, given | corrected) if corrected else trial

    def _helpers(self, trial: TrialCheck) -> Types:
        """The functions that the body calls, without their wrong annotations."""
        found: Types = {}
        for call in self.reads.parts:
            if not isinstance(call, nodes.CallExpr):
                continue
            declared = get_proper_type(trial.parts.get(call.callee))
            if not isinstance(declared, CallableType):
                continue
            given = {at: trial.parts.get(each, ANY) for at, each in _by_position(call, declared)}
            signature = believed(self.walk.checker, call.callee, declared, given)
            if signature is not declared:
                found[call.callee] = signature
        return found

    def first_failure(self, trial: TrialCheck) -> ErrorInfo | None:
        """The first error that this input brings about. mypy reports the others itself."""
        may_lack_keys = self.walk.sample or self.reads.is_probed
        errors = [each for each in trial.errors if is_failure(each, may_lack_keys=may_lack_keys)]
        if not errors:
            return None
        regardless = self.check(ANY, ANY).errors
        if self.walk.checker.is_surveying():  # mypy's own errors are not shown then.
            regardless = [each for each in regardless if is_doubtful(each)]
        places = {(error.line, error.column) for error in regardless}
        return next((error for error in errors if (error.line, error.column) not in places), None)

    def names_a_runnable(self, expr: Expression, trial: TrialCheck) -> bool:
        """Whether a part of the body is the name of a Runnable from outside the lambda."""
        own = [each.variable for each in self.step.arguments]
        names = (each for each in get_subexpressions(expr) if isinstance(each, nodes.NameExpr))
        outside = isinstance(expr, nodes.RefExpr) and all(each.node not in own for each in names)
        return outside and library_instance(trial.parts.get(expr, ANY), "Runnable") is not None

    def shape(self, expr: Expression, trial: TrialCheck) -> Shape:
        """The shape of a part of the body, which may be a part of the input."""
        found = get_proper_type(trial.parts.get(expr, ANY))
        if (path := self.reads.path(expr)) is not None:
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


def _by_position(call: nodes.CallExpr, signature: CallableType) -> Iterator[tuple[int, Expression]]:
    """Each argument of a call, after the position of its parameter."""
    for position, name in enumerate(signature.arg_names):
        if argument := Call(call).argument(name or "", position):
            yield position, argument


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
        case TypeVarType():
            return ANY
    return shape


def _contents(trial: TrialCheck) -> list[Expression]:
    """Each `message.content` that mypy has not narrowed to a text or to a list."""
    found: list[Expression] = []
    for expr, held in trial.parts.items():
        if not isinstance(expr, nodes.MemberExpr) or expr.name != "content":
            continue
        owners = members(trial.parts.get(expr.expr, ANY))
        if len(members(held)) > 1 and any(map(_is_message, owners)):
            found.append(expr)
    return found


def _is_message(shape: Shape) -> bool:
    return isinstance(shape, Instance) and library_instance(shape, "BaseMessage") is not None


def _keywords(step: LambdaExpr) -> FurtherParameters:
    further = {each.variable.name: each.kind for each in step.arguments[1:]}
    optional = (name for name, kind in further.items() if name in INJECTED or kind.is_optional())
    return FurtherParameters(Row(dict.fromkeys(further, ANY), tuple(optional)), takes_any=False)
