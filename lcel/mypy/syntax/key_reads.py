"""Which keys of its input a function is sure to read, which it only probes, and what it changes."""

from mypy import nodes
from mypy.nodes import Expression, FuncItem, IndexExpr, MemberExpr, NameExpr, StrExpr
from mypy.server.subexpr import get_subexpressions

from lcel.mypy.syntax.sources import Sources
from lcel.mypy.syntax.statements import assignments, evaluated_by, unconditional, within

PROBES = ("get", "keys", "pop", "setdefault", "update")


class KeyReads:
    """What a lambda or a `def` does with its first argument."""

    def __init__(self, sources: Sources, function: FuncItem) -> None:
        self.function, self.parts = function, get_subexpressions(function.body)
        self.home, self._sources = sources.home_of(function), sources
        is_method = bool(function.info) and not function.is_static
        self.input = next((each.variable for each in function.arguments[is_method:]), None)

    @property
    def changes_input(self) -> bool:
        """Whether it changes the input, or anything inside it, in place."""
        return self.home.is_changed(self.input)

    @property
    def probes_keys(self) -> bool:
        """Whether it asks a dict which keys it has."""
        return any(_probe(each) for each in self.parts)

    def path(self, expr: Expression) -> tuple[str, ...] | None:
        """The keys by which the expression reads the input: `("a", "b")` for `x["a"]["b"]`."""
        if isinstance(expr, NameExpr) and expr.node is self.input and self.input:
            return ()
        if isinstance(expr, IndexExpr) and isinstance(expr.index, StrExpr):
            base = self.path(expr.base)
            return None if base is None else (*base, expr.index.value)
        return None

    def sure(self) -> list[Expression]:
        """The parts of the body that are evaluated whichever way its conditions go."""
        found: list[Expression] = []
        for statement in self.function.body.body:
            found += [part for each in evaluated_by(statement) for part in unconditional(each)]
            if any(isinstance(each, nodes.ReturnStmt) for each in within([statement])):
                break
        return found

    def sure_keys(self) -> list[str]:
        """The keys that it takes for granted, and reads whichever way its conditions go."""
        granted = self.taken_for_granted()
        return [
            granted[each] for each in self.sure() if isinstance(each, IndexExpr) and each in granted
        ]

    def taken_for_granted(self) -> dict[IndexExpr | MemberExpr, str]:
        """Each `input["key"]` and `input.name` that the function neither looks for nor sets."""
        doubted = self._doubted()
        caught = {each for body in self._catching() for each in get_subexpressions(body)}
        reads = {
            each: self._key(each) for each in self.parts if isinstance(each, IndexExpr | MemberExpr)
        }
        return {
            read: key
            for read, key in reads.items()
            if key and not {key, None} & doubted and read not in caught
        }

    def _key(self, read: Expression) -> str | None:
        if isinstance(read, MemberExpr):
            return read.name if self.path(read.expr) == () else None
        path = self.path(read)
        return path[0] if path and len(path) == 1 else None

    def _doubted(self) -> set[str | None]:
        """The keys that it probes or sets, with None for one that is computed."""
        found: set[str | None] = set()
        for probed, key in filter(None, map(_probe, self.parts)):
            if self.path(probed) == ():
                found.add(key.value if isinstance(key, StrExpr) else None)
        for call in self.parts:
            is_handed_on = isinstance(call, nodes.CallExpr) and [
                *map(self.path, call.args[:1])
            ] == [()]
            if (
                isinstance(call, nodes.CallExpr)
                and is_handed_on
                and changes_input(self._sources, call.callee)
            ):
                found.add(None)
        for statement in within(self.function.body, nested=True):
            for target, _, _ in assignments(statement):
                if self._key(target) or self.path(getattr(target, "base", target)) == ():
                    found.add(self._key(target))
        return found

    def _catching(self) -> list[nodes.Block]:
        """The blocks that expect a key or an attribute to be missing."""
        expected = {"AttributeError", "KeyError", "LookupError"}
        return [
            each.body
            for each in within(self.function.body, nested=True)
            if isinstance(each, nodes.TryStmt)
            for kinds in filter(None, each.types)
            if expected & {getattr(kind, "name", None) for kind in get_subexpressions(kinds)}
        ]


def changes_input(sources: Sources, step: Expression) -> bool:
    function = sources.function(step)
    return function is not None and KeyReads(sources, function).changes_input


def _probe(expr: Expression) -> tuple[Expression, Expression | None] | None:
    """The dict or object that an expression looks into, and the key that it looks for."""
    match expr:
        case nodes.CallExpr(callee=MemberExpr(name=name, expr=probed)) if name in PROBES:
            return probed, next(iter(expr.args), None) if name != "update" else None
        case nodes.CallExpr(callee=NameExpr(name="hasattr" | "getattr"), args=[probed, key, *_]):
            return probed, key
        case nodes.CallExpr(callee=NameExpr(name="isinstance"), args=[probed, _]):
            return probed, None
        case nodes.ComparisonExpr(
            operators=["in" | "not in"], operands=[key, NameExpr() as probed]
        ):
            return probed, key
    return None
