"""Branches, routers and lambdas that choose a chain: steps of which only one runs."""

from functools import partial

from mypy import nodes
from mypy.nodes import Expression, LambdaExpr
from mypy.server.subexpr import get_subexpressions
from mypy.types import CallableType, Instance, LiteralType, UnionType, get_proper_type

from lcel.mypy.algebra.shapes import (
    ANY,
    MayNarrowTo,
    Row,
    Shape,
    as_row,
    literal_text,
    members,
    part,
)
from lcel.mypy.pipelines.walk import Blame, Inflow, Walk
from lcel.mypy.syntax import literals
from lcel.mypy.syntax.calls import Call
from lcel.mypy.syntax.inputs import InputUses
from lcel.mypy.syntax.uses import TYPE_TESTS


def branch(walk: Walk, call: Call, flow: Inflow) -> Shape:
    """`RunnableBranch((condition, step), ..., default)`."""
    if call.is_spread or not call.positional:
        return ANY
    *pairs, default = call.positional
    conditions = []
    arms = []
    for pair in pairs:
        match literals.items(walk.checker, pair):
            case [condition, arm]:
                conditions.append(condition)
                arms.append(arm)
            case _:
                return ANY
    narrowed, lenient = _after(walk, conditions, flow)
    for index, condition in enumerate(conditions):
        # Only the first condition is sure to be asked.
        if index == 0:
            walk.step(condition, flow.plain())
        elif not lenient:
            walk.problems += _problems(walk, condition, narrowed.plain())
    return _one_of(walk, [*arms, default], narrowed, lenient=lenient)


def choice(walk: Walk, conditions: list[Expression], arms: list[Expression], flow: Inflow) -> Shape:
    """The output of whichever arm the conditions pick."""
    narrowed, lenient = _after(walk, conditions, flow)
    return _one_of(walk, arms, narrowed, lenient=lenient)


def router(walk: Walk, call: Call, flow: Inflow) -> Shape:
    """`RouterRunnable({key: step, ...})`, whose input names the key."""
    table = call.argument("runnables", 0)
    entries = table and literals.entries(walk.checker, walk.checker.resolve(table))
    routes = {key: step for key, step in entries or [] if key is not None}
    if not entries or len(routes) < len(entries):
        walk.require(call.expr, flow, Row({"key": ANY, "input": ANY}))
        route = part(get_proper_type(walk.checker.type_of(table)), "") if table else ANY
        return walk.fork().step(nodes.TempNode(walk.as_type(route)), Inflow(ANY, flow.source))
    keys = UnionType([LiteralType(key, walk.checker.named("builtins.str")) for key in routes])
    if not walk.require(call.expr, flow, Row({"key": MayNarrowTo(keys), "input": ANY})):
        return ANY
    if (chosen := literal_text(part(flow.shape, "key"))) and chosen in routes:
        routes = {chosen: routes[chosen]}
    # The key says which route is taken, and so of which kind the input is.
    inner = Inflow(_narrowed(walk, part(flow.shape, "input")), flow.source)
    return _one_of(walk, [*routes.values()], inner, lenient=True)


def _after(walk: Walk, conditions: list[Expression], flow: Inflow) -> tuple[Inflow, bool]:
    """What reaches an arm, and whether the conditions may keep it from one that it does not fit."""
    tests = [walk.checker.resolve(each) for each in conditions]
    by_type = any(_tests_type(walk, each) for each in tests)
    uses = (InputUses.of(walk.checker.sources, each) for each in tests)
    by_key = any(each and each.is_probed for each in uses)
    lenient = walk.sample or (by_key and as_row(flow.shape) is not None)
    return flow._replace(shape=ANY if by_type else _narrowed(walk, flow.shape)), lenient


def _one_of(walk: Walk, arms: list[Expression], flow: Inflow, *, lenient: bool) -> Shape:
    routes = [partial(Walk.step, step=arm, flow=flow) for arm in arms]
    return walk.alternatives(routes, lenient=lenient)


def _problems(walk: Walk, step: Expression, flow: Inflow) -> list[Blame]:
    fork = walk.fork()
    fork.step(step, flow)
    return fork.problems


def _tests_type(walk: Walk, condition: Expression) -> bool:
    if isinstance(condition, LambdaExpr):
        names = (each for each in get_subexpressions(condition) if isinstance(each, nodes.NameExpr))
        return any(each.fullname in TYPE_TESTS for each in names)
    function = get_proper_type(walk.checker.type_of(condition))
    return isinstance(function, CallableType) and bool(function.type_guard or function.type_is)


def _narrowed(walk: Walk, shape: Shape) -> Shape:
    """What is still known of a value after a condition that may have told its kinds apart."""
    match members(shape):
        case [only] if (row := as_row(only)) and (row.rest is None or row is only):
            fields = {key: _narrowed(walk, value) for key, value in row.fields.items()}
            return only if fields == row.fields else row._replace(fields=fields)
        # The condition may have tested for a subclass.
        case [Instance(type=info)] if info.name == "BaseMessage" or (
            info in walk.checker.bindings.subclassed and info.module_name != "builtins"
        ):
            return ANY
        case [only]:
            return only
    return ANY
