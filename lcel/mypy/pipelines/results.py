"""Errors as values. A step's `Result` is a union, with one case for each way that it can end."""

from mypy.nodes import Expression
from mypy.subtypes import is_subtype
from mypy.types import FunctionLike, Instance, TupleType, Type, TypeType, get_proper_type
from mypy.typevars import fill_typevars_with_any

from lcel.mypy.algebra.shapes import (
    ANY,
    Input,
    Shape,
    arguments,
    depends_on_input,
    either,
    is_unknown,
    members,
)
from lcel.mypy.pipelines.walk import Inflow, Walk
from lcel.mypy.pipelines.wording import describe, label
from lcel.mypy.syntax.calls import Call

RESULT, SUCCESS, FAILURE = (f"returns.result.{name}" for name in ("Result", "Success", "Failure"))
Tracks = tuple[list[Shape], list[Shape]]


def as_result(walk: Walk, call: Call, flow: Inflow) -> Shape:
    errors = [error for each in call.expr.args for error in _classes(walk, each)]
    errors = errors or [walk.checker.named("builtins.Exception")]
    missing_key = walk.checker.named("builtins.KeyError")
    # Whoever catches a `KeyError` expects that a key may be missing.
    run = walk.caught if missing_key in errors else walk.step
    return _result(walk, [run(call.receiver, flow) if call.receiver else ANY], errors)


def and_then(walk: Walk, call: Call, flow: Inflow) -> Shape:
    values, errors = _received(walk, call, flow)
    given = Inflow(either(values), f"the Success of {label(call.receiver or call.expr)}")
    values, new_errors = _after(walk, call.argument("step", 0), given)
    return _result(walk, values, errors + new_errors)


def recover(walk: Walk, call: Call, flow: Inflow) -> Shape:
    values, errors = _received(walk, call, flow)
    handled = _classes(walk, call.argument("error", 0))

    def is_handled(error: Shape) -> bool:
        known = [each for each in handled if not is_unknown(each)]
        return not is_unknown(error) and any(_is_a(walk, error, each) for each in known)

    def may_be_raised(kind: Shape) -> bool:
        return any(_is_a(walk, kind, each) for each in errors)

    # The step gets the errors of a handled class, and a handled class that is part of a wider one.
    taken = [each for each in errors if is_handled(each)]
    taken += filter(may_be_raised, handled)
    given = Inflow(either(taken or handled), f"the Failure of {label(call.receiver or call.expr)}")
    with walk.undemanding():
        new_values, new_errors = _after(walk, call.argument("step", 1), given)
    errors = [each for each in errors if not is_handled(each)]
    return _result(walk, values + new_values, errors + new_errors)


def unwrap_result(walk: Walk, call: Call, flow: Inflow) -> Shape:
    values, errors = _received(walk, call, flow)
    for error in errors:
        if not _is_a(walk, error, walk.checker.named("builtins.BaseException")):
            found = describe(walk.checker, error)
            walk.blame(
                call.expr,
                "wrong-input",
                f'"unwrap_result" cannot raise "{found}"; recover from it first',
            )
    return either(values)


def _received(walk: Walk, call: Call, flow: Inflow) -> Tracks:
    """The values and errors of the step that the method is called on, which must give a Result."""
    output = walk.step(call.receiver, flow) if call.receiver else ANY
    values, errors, plain = _split(output)
    walk.unfinished |= depends_on_input(output)
    if any(not is_unknown(each) and not isinstance(each, Input) for each in plain):
        found = describe(walk.checker, output)
        source = label(call.receiver or call.expr)
        needs = f'"{call.name[1:]}" needs a Success or a Failure, but {source} gives "{found}"'
        walk.blame(call.expr, "wrong-input", f"{needs}; put .as_result(...) before it")
    return ([ANY], [ANY]) if plain else (values, errors)


def _after(walk: Walk, step: Expression | None, flow: Inflow) -> Tracks:
    """The values and errors of a step whose plain output counts as a success."""
    values, errors, plain = _split(walk.step(step, flow) if step else ANY)
    return values + plain, errors


def _split(output: Shape) -> tuple[list[Shape], list[Shape], list[Shape]]:
    """What the successes hold, what the failures hold, and whatever is neither."""
    values: list[Shape] = []
    errors: list[Shape] = []
    plain: list[Shape] = []
    for case in members(output):
        if isinstance(case, Instance) and (held := arguments(case, RESULT)):
            if not case.type.has_base(FAILURE):
                values += members(held[0])
            if not case.type.has_base(SUCCESS):
                errors += members(held[1])
        else:
            plain.append(case)
    return values, errors, plain


def _result(walk: Walk, values: list[Shape], errors: list[Shape]) -> Shape:
    walk.unfinished |= any(map(depends_on_input, values))
    success = walk.checker.defined(SUCCESS)
    failure = walk.checker.defined(FAILURE)
    if not (success and failure):
        return ANY
    failures = [Instance(failure, [walk.as_type(each)]) for each in errors]
    return either([Instance(success, [walk.as_type(either(values))]), *failures])


def _classes(walk: Walk, expr: Expression | None) -> list[Shape]:
    """The instances of a class that is passed, or of each in a tuple."""

    def instances(given: Type) -> list[Shape]:
        match given := get_proper_type(given):
            case FunctionLike() if given.is_type_obj():
                return [fill_typevars_with_any(given.type_object())]
            case TypeType():
                return members(given.item)
            case TupleType():
                return [each for item in given.items for each in instances(item)]
        return [ANY]

    return instances(walk.checker.type_of(expr) if expr else ANY)


def _is_a(walk: Walk, value: Shape, kind: Shape) -> bool:
    return is_subtype(walk.as_type(value), walk.as_type(kind), ignore_promotions=True)
