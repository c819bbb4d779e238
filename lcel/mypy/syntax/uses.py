"""What the code does with a dict or an object, at each place where its name stands."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from mypy import nodes
from mypy.nodes import CallExpr, Expression, IndexExpr, MemberExpr, NameExpr, Var

from lcel.mypy.syntax.bindings import may_change_arguments
from lcel.mypy.syntax.sources import Frame, Sources

TYPE_TESTS = {f"builtins.{name}" for name in ("isinstance", "hasattr", "type", "callable")}
TYPE_TESTS |= {f"inspect.is{name}" for name in ("awaitable", "coroutine", "generator", "asyncgen")}
TYPE_TESTS |= {"asyncio.coroutines.iscoroutine", "dataclasses.is_dataclass", "inspect.isclass"}
#: How many helpers deep a value is followed.
DEEPEST = 5

Kind = Literal["index", "attribute", "probe", "set", "merge", "remove", "test", "escape"]


class Use(NamedTuple):
    """One thing that is done with the value, in `frame`.

    `key` is None if it is computed. A `set` and a `merge` have the `value` that goes in. `calls`
    are those that lead from the function that was asked about to the helper that this is in.
    """

    kind: Kind
    where: Expression
    frame: Frame
    key: str | None = None
    value: Expression | None = None
    calls: tuple[CallExpr, ...] = ()

    @property
    def outermost(self) -> Expression:
        return self.calls[0] if self.calls else self.where


def uses_of(sources: Sources, variable: Var, near: nodes.Context, *, as_given: bool) -> list[Use]:
    """All uses of a variable of the module `near` is in, under other names and in helpers too.

    With `as_given`, only those of a parameter that has not been assigned since.
    """
    return [*_Uses(sources).of(variable, near, as_given)]


def uses_at(sources: Sources, place: Expression) -> list[Use]:
    """The uses of a value that has no name of its own, such as `runtime.state`."""
    return [*_Uses(sources).at(place)]


class _Uses:
    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._seen: set[Var] = set()
        self._calls: tuple[CallExpr, ...] = ()

    def of(self, variable: Var, near: nodes.Context, as_given: bool) -> Iterator[Use]:
        if variable in self._seen:
            return
        self._seen.add(variable)
        home = self._sources.home(near)
        for mention in home.mentions(variable):
            is_reassigned = any(each.value is not mention for each in home.reaching(mention))
            if not (as_given and is_reassigned):
                yield from self.at(mention)

    def at(self, mention: Expression) -> Iterator[Use]:
        home = self._sources.home(mention)
        match home.control.parent(mention):
            case IndexExpr() as read if read.base is mention:
                yield from self._access("index", read, self._text(read.index))
            case MemberExpr() as read:
                yield from self._access("attribute", read, read.name)
                yield from self._method(read)
            case nodes.ComparisonExpr(operators=["in" | "not in"], operands=[key, last]) as test:
                if last is mention:
                    yield self._use("probe", test, self._text(key))
            case nodes.OperatorAssignmentStmt(op="|") as statement if statement.lvalue is mention:
                yield self._use("merge", mention, value=statement.rvalue)
            case nodes.AssignmentStmt(lvalues=[NameExpr(node=Var() as alias) as target]):
                if target is not mention and len(home.of(target)) == 1:
                    yield from self.of(alias, target, as_given=False)
            case CallExpr() as call if call.callee is not mention:
                yield from self._argument(call, mention)
            case nodes.MatchStmt():
                yield self._use("test", mention)

    def _access(self, kind: Kind, read: Expression, key: str | None) -> Iterator[Use]:
        control = self._sources.home(read).control
        statement = control.parent(read)
        if isinstance(statement, nodes.TupleExpr):
            statement = control.parent(statement)
            targets = statement.lvalues if isinstance(statement, nodes.AssignmentStmt) else []
            if any(control.is_inside(read, each) for each in targets):  # `d["a"], b = pair`
                yield self._use("set", read, key)
                return
        if isinstance(statement, nodes.AssignmentStmt) and read in statement.lvalues:
            yield self._use("set", read, key, statement.rvalue)
        elif isinstance(statement, nodes.DelStmt):
            yield self._use("remove", read, key)
        else:
            yield self._use(kind, read, key)
            if isinstance(statement, nodes.OperatorAssignmentStmt) and statement.lvalue is read:
                # `state[key] += 1` reads the key, and then sets it.
                yield self._use("set", read, key, read)

    def _method(self, method: MemberExpr) -> Iterator[Use]:
        call = self._sources.home(method).control.parent(method)
        if not isinstance(call, CallExpr) or call.callee is not method:
            return
        key = self._text(call.args[0]) if call.args else None
        if method.name in ("get", "pop", "setdefault"):
            yield self._use("probe", call, key)
        if method.name == "keys":
            # With no key, it counts as a probe of every one.
            yield self._use("probe", call)
        elif method.name in ("pop", "clear"):
            yield self._use("remove", call, key)
        elif method.name == "setdefault":
            yield self._use("set", call, key, call.args[1] if call.args[1:] else None)
        elif method.name == "update":
            for name, value in zip(call.arg_names, call.args):
                yield self._use("set" if name else "merge", call, name, value)
        elif method.name not in dir(dict) and not method.name.startswith("model_"):
            yield self._use("escape", call)  # A method of the user's own class may set anything.

    def _argument(self, call: CallExpr, mention: Expression) -> Iterator[Use]:
        name = call.callee.fullname if isinstance(call.callee, nodes.RefExpr) else ""
        if name in TYPE_TESTS:
            yield self._use("test", call)
        elif name == "builtins.setattr":
            yield self._use("set", call, self._text(call.args[1]), call.args[-1])
        elif call.arg_kinds[call.args.index(mention)].is_star():
            return  # The function gets a copy.
        elif may_change_arguments(call):
            yield from self._in_helpers(call, mention)

    def _in_helpers(self, call: CallExpr, mention: Expression) -> Iterator[Use]:
        sources = self._sources
        outer = self._calls
        for callee in sources.callees(call.callee) if len(outer) < DEEPEST else [None]:
            given = callee.arguments(call) if callee else {}
            parameter = next((each for each in given if given[each] is mention), None)
            if callee is None or parameter is None:
                yield self._use("escape", call)
                continue
            self._calls = (*outer, call)
            with sources.within(sources.called(callee, call)):
                found = [*self.of(parameter, callee.function, as_given=True)]
            self._calls = outer
            # A helper that takes the key as an argument is read anew for each call.
            if any(each.key for each in found) and len(given) > 1:
                self._seen.discard(parameter)
            yield from found

    def _text(self, key: Expression) -> str | None:
        found = self._sources.resolve(key)
        found = self._sources.enum_value(found) or found
        match found:
            case nodes.StrExpr() | nodes.IntExpr():
                return str(found.value)
            case nodes.UnaryExpr(op="-", expr=nodes.IntExpr(value=number)):
                return f"-{number}"
        return None

    def _use(
        self, kind: Kind, where: Expression, key: str | None = None, value: Expression | None = None
    ) -> Use:
        return Use(kind, where, self._sources.frame, key, value, self._calls)
