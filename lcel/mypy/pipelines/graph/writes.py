"""What a node, a command or an input writes, held against the state."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from mypy import nodes
from mypy.nodes import Expression
from mypy.server.subexpr import get_subexpressions
from mypy.types import Instance, NoneType, Type, TypedDictType, get_proper_type

from lcel.mypy.algebra.names import library_instance
from lcel.mypy.algebra.needs import SCALARS
from lcel.mypy.algebra.shapes import (
    ANY,
    Each,
    MayNarrowTo,
    Row,
    Shape,
    arguments,
    as_row,
    literal,
    members,
)
from lcel.mypy.pipelines.graph.state import State
from lcel.mypy.pipelines.wording import describe, lacking
from lcel.mypy.syntax import literals
from lcel.mypy.syntax.bindings import is_none
from lcel.mypy.syntax.calls import call_of
from lcel.mypy.syntax.checker import Checker
from lcel.mypy.syntax.statements import returned_by

#: Reducers whose two arguments have the same type. "" stands for none.
SYMMETRIC = {"", "add", "iadd", "concat", "or_", "max", "min"}


class Update(NamedTuple):
    """What is written `where`, and the expression for each key that is spelt out."""

    where: Expression
    shape: Shape
    values: Mapping[str | None, Expression] = {}


def said_by(checker: Checker, step: Expression) -> Iterator[Expression | None]:
    """Each thing that a function may return, or None if its body cannot be seen."""
    function = checker.sources.function(step)
    if function is None or function.is_generator:
        yield None
        return
    for each in returned_by(function):
        yield from literals.ways(checker, each) if each else [nodes.NameExpr("None")]


def updates(checker: Checker, action: Expression) -> Iterator[Update]:
    """What a node writes, for each way in which it may return."""
    for said in said_by(checker, action):
        if command := call_of(said, "Command"):
            written = None if command.argument("graph") else command.argument("update")
            yield update_in(checker, written) if written else Update(action, NoneType())
        else:
            yield update_in(checker, said) if said else Update(action, ANY)


def update_in(checker: Checker, written: Expression) -> Update:
    if (values := literals.keyed(checker, written)) is not None:
        fields = {key: _shape(checker, value) for key, value in values.items() if key}
        return Update(written, Row(fields, rest=ANY if None in values else None), values)
    held = NoneType() if is_none(written) else get_proper_type(_type(checker, written))
    if isinstance(held, TypedDictType):  # It may well lack the keys that are optional.
        sure = {key: each for key, each in held.items.items() if key in held.required_keys}
        return Update(written, Row(sure, rest=ANY))
    return Update(written, held)


def _shape(checker: Checker, expr: Expression) -> Shape:
    written = literals.display(checker, expr, lambda each: _shape(checker, each))
    return written or _type(checker, expr)


def _type(checker: Checker, expr: Expression) -> Type:
    """In a lambda, or with names that a condition has narrowed, only mypy's visit can tell."""
    is_constant = not any(isinstance(each, nodes.NameExpr) for each in get_subexpressions(expr))
    if is_constant or not checker.is_in_scope(expr):
        return checker.type_of(expr)
    return checker.recorded(expr) or ANY


def check_write(state: State, writer: str, update: Update) -> None:
    if state.own_keys is None:
        return
    if _is_no_update(update.shape):
        found = describe(state.checker, update.shape)
        problem = f'{writer} gives "{found}", but an update is a dict of state keys'
        state.walk.blame(update.where, problem)
    for key, value in (as_row(update.shape) or Row({})).fields.items():
        where, held = update.values.get(key, update.where), state.own_keys.get(key)
        if held is not None and not _may_take(state, key, value, held):
            given, wanted = describe(state.checker, value), describe(state.checker, held)
            state.walk.blame(
                where, f'{writer} writes "{given}" to key "{key}", which is "{wanted}"'
            )
        elif held is None and state.keys is not None and key not in state.keys:
            have = lacking(key, state.keys)
            state.walk.blame(where, f'{writer} writes key "{key}", but the state has {have}')


def _is_no_update(shape: Shape) -> bool:
    if not isinstance(shape, Instance):
        return False
    return shape.type.fullname in SCALARS or library_instance(shape, "BaseMessage") is not None


def _may_take(state: State, key: str, value: Shape, held: Shape) -> bool:
    # Any list will do for a list: pairs pass for messages, and nothing looks at the items.
    if isinstance(value, NoneType) or (_is_a_list(value) and any(map(_is_a_list, members(held)))):
        return True
    # Which text a `str` is, only the run can tell, and it may have ruled out a part of a union.
    need = (
        MayNarrowTo(held) if isinstance(held, Type) and any(map(literal, members(held))) else held
    )
    if not all(state.walk.needs.require(each, need) for each in members(value)):
        return True
    # A reducer may take something else than the key holds: `add_messages` takes plain text.
    if named := state.reducers(key):
        return not named <= SYMMETRIC
    return any(getattr(each, "args", None) != () for each in members(held))


def _is_a_list(shape: Shape) -> bool:
    is_text = isinstance(shape, Instance) and shape.type.fullname in SCALARS
    return isinstance(shape, Each) or (not is_text and bool(arguments(shape, "typing.Sequence")))
