"""How far `lcel check` believes the annotations of a user's function.

Nothing enforces them, and in a project that no checker has seen, many are wrong while the code
works. So each is held against the function's body, and counts as `Any` if that belies it. A user's
own mypy takes them all at their word.
"""

from collections.abc import Iterator, Mapping
from typing import TypeGuard

from mypy import nodes
from mypy.meet import is_overlapping_types
from mypy.nodes import CallExpr, Expression, FuncDef, IndexExpr, MemberExpr, NameExpr, Var
from mypy.types import CallableType, Type, TypedDictType, TypeVarType, get_proper_type

from lcel.mypy.algebra.needs import SCALARS, Mismatch, Needs
from lcel.mypy.algebra.shapes import ANY, arguments, as_row, is_unknown, members
from lcel.mypy.pipelines.rows import as_type
from lcel.mypy.syntax import literals
from lcel.mypy.syntax.bindings import is_none
from lcel.mypy.syntax.calls import callee_name
from lcel.mypy.syntax.checker import Checker
from lcel.mypy.syntax.statements import is_f_string, method_name, returned_by

LOGGING = ("debug", "info", "warning", "error")
#: Python's functions that go through a list, whatever it holds.
LISTING = tuple(f"builtins.{name}" for name in ("enumerate", "len", "list", "reversed", "sorted"))


def believed(
    checker: Checker, function: Expression, signature: CallableType, given: Mapping[int, Type]
) -> CallableType:
    """The signature without its wrong annotations, for a call with these types by position."""
    definition = _definition(checker, function)
    if definition is None:
        return signature
    variables = {each.variable.name: each.variable for each in definition.arguments}
    taken = [*signature.arg_types]
    for position, name in enumerate(signature.arg_names):
        if position not in given or name not in variables:
            continue
        parameter = _Parameter(checker, definition, variables[name])
        if parameter.is_declared_amiss(taken[position], given[position]):
            taken[position] = ANY
    # What comes out may be what went in, so a wrong parameter leaves the result in doubt too.
    if taken == signature.arg_types and not gives_something_else(checker, definition):
        return signature
    result = signature.ret_type if definition.is_generator else ANY
    return signature.copy_modified(arg_types=taken, ret_type=result)


def gives_something_else(checker: Checker, function: FuncDef) -> bool:
    """Whether a function may return a value that is not what it is declared to give."""
    if not checker.is_surveying() or not isinstance(function.type, CallableType):
        return False
    if function.is_generator:
        return False
    declared = get_proper_type(function.type.ret_type)
    if function.is_coroutine:
        *_, declared = map(get_proper_type, arguments(declared, "typing.Coroutine") or [ANY])
    values = (each for each in returned_by(function) if each and not is_none(each))
    results = (checker.trial(checker.resolve(each), declared).type for each in values)
    if isinstance(declared, TypeVarType):  # It is often written for "some value or other".
        return any(each != declared for each in results)
    return not all(is_overlapping_types(each, declared) for each in results)


def keys_returned(checker: Checker, function: Expression) -> list[str] | None:
    """The keys of the dicts that a function returns, if it writes each of them out."""
    definition = checker.sources.function(function) if checker.is_surveying() else None
    if definition is None or definition.is_generator or checker.sources.is_replaced(definition):
        return None
    found: list[str] = []
    for value in returned_by(definition):
        keys = literals.keyed(checker, value) if value else None
        if keys is None or None in keys:
            return None
        found += filter(None, keys)
    return found or None


def _definition(checker: Checker, function: Expression) -> FuncDef | None:
    if not checker.is_surveying():
        return None
    found = checker.sources.function(function)
    return found if isinstance(found, FuncDef) and found.type else None


class _Parameter:
    """What a function's body does with one parameter."""

    def __init__(self, checker: Checker, function: FuncDef, variable: Var) -> None:
        self._checker = checker
        self._home = checker.sources.home(function)
        self._variable = variable

    def is_declared_amiss(self, declared: Type, given: Type) -> bool:
        """Whether the body fails only on what is declared, or is seen to work on what is given."""
        if is_unknown(get_proper_type(declared)):
            return False
        expected = dict(self._places(self._variable, declared))
        real = self._places(self._variable, given)
        if any(self._fails(place, held) for place, held in expected.items()):
            return not any(self._fails(place, held) for place, held in real)
        mismatch = self._mismatch(given, declared)
        if mismatch is None or mismatch.missing:
            return False
        return all(self._works(place, held, expected.get(place, ANY)) for place, held in real)

    def _places(self, variable: Var, held: Type) -> Iterator[tuple[Expression, Type]]:
        """Each place where a variable or an item of it stands, with its type there."""
        for mention in self._home.mentions(variable):
            setters = self._home.reaching(mention)
            is_set_here = any(each.target is mention for each in self._home.assigning(variable))
            is_replaced = bool(setters) and all(each.block for each in setters)
            if not is_set_here and not is_replaced:
                yield from self._with_items(mention, held)

    def _with_items(self, place: Expression, held: Type) -> Iterator[tuple[Expression, Type]]:
        yield place, held
        around = self._home.control.parent(place)
        if isinstance(around, IndexExpr) and around.base is place:
            yield from self._with_items(around, self._tried(around, place, held) or ANY)
        elif _lists(around, place):
            yield from self._with_items(around, held)
        elif variable := _loop_variable(around, place):
            item, *_ = arguments(get_proper_type(held), "typing.Iterable") or [ANY]
            yield from self._places(variable, item)

    def _fails(self, place: Expression, held: Type) -> bool:
        """Whether a value of this type lacks the attribute, or takes no such index."""
        match self._home.control.parent(place):
            case MemberExpr() as read:
                pass
            case IndexExpr() as read if read.base is place:
                if isinstance(get_proper_type(held), TypedDictType):
                    return False  # A key that is not declared says nothing against the others.
            case _:
                return False
        options = (each for each in members(held) if isinstance(each, Type))
        return not any(self._tried(read, place, each) for each in options)

    def _works(self, place: Expression, held: Type, expected: Type) -> bool:
        """Whether a value does as well here as the one that is expected."""
        if not self._mismatch(held, expected):
            return True
        held = get_proper_type(held)
        expected = get_proper_type(expected)
        around = self._home.control.parent(place)
        if all(arguments(each, "builtins.list") for each in (held, expected)):
            is_counted = isinstance(place, CallExpr) and callee_name(place) == "builtins.len"
            if is_counted or _lists(around, place) or self._home.control.is_a_condition(place):
                return True
        match around:
            case MemberExpr() if self._is_called(around):
                # Another class's method of the same name may do anything.
                return bool(as_row(held) and as_row(expected))
            case MemberExpr() | IndexExpr():
                return self._tried(around, place, held) is not None
            case CallExpr() if is_f_string(around):
                # Of anything else, such as a message, all the fields would be shown.
                return any(arguments(held, each) is not None for each in SCALARS)
            case CallExpr():
                return callee_name(around) == "builtins.print" or method_name(around) in LOGGING
            case nodes.ReturnStmt():
                return True
        return bool(_loop_variable(around, place) and arguments(held, "builtins.list"))

    def _is_called(self, method: MemberExpr) -> bool:
        call = self._home.control.parent(method)
        return isinstance(call, CallExpr) and call.callee is method

    def _tried(self, read: Expression, place: Expression, held: Type) -> Type | None:
        trial = self._checker.trial(read, None, {place: held})
        return None if trial.errors else trial.type

    def _mismatch(self, held: Type, wanted: Type) -> Mismatch | None:
        return Needs(lambda shape: as_type(self._checker, shape)).require(held, wanted)


def _lists(call: nodes.Node | None, value: Expression) -> TypeGuard[CallExpr]:
    return isinstance(call, CallExpr) and callee_name(call) in LISTING and call.args[0] is value


def _loop_variable(loop: nodes.Node | None, looped: Expression) -> Var | None:
    """The name that gets each item, if this loop goes through the value."""
    match loop:
        case nodes.ForStmt(index=target, expr=source):
            pass
        case nodes.GeneratorExpr(indices=[target, *_], sequences=[source, *_]):
            pass
        case _:
            return None
    if isinstance(target, nodes.TupleExpr) and isinstance(source, CallExpr):
        target = target.items[-1]  # It comes after its number, from `enumerate`.
    variable = target.node if isinstance(target, NameExpr) else None
    return variable if source is looped and isinstance(variable, Var) else None
