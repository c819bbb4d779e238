"""What a module's syntax says of a state graph: its nodes, its reducers, what functions return."""

from collections.abc import Iterator
from functools import lru_cache, partial

from mypy import nodes
from mypy.nodes import CallExpr, Expression, MemberExpr, NameExpr
from mypy.server.subexpr import get_subexpressions
from mypy.types import CallableType, Type, TypeAliasType, UnboundType, get_proper_type

from lcel.mypy.algebra.shapes import ANY, Shape
from lcel.mypy.rules.routing import tests_keys
from lcel.mypy.syntax import literals
from lcel.mypy.syntax.bindings import Bindings, statements
from lcel.mypy.syntax.calls import Call, callee_name
from lcel.mypy.syntax.checker import Checker

BUILDER = "lcel.graph.builder.StateGraph"
COMMAND = "lcel.graph.commands.Command"
SEND = "lcel.graph.commands.Send"
CHAINED = (
    *("add_node", "add_sequence", "add_edge", "add_conditional_edges"),
    *("set_entry_point", "set_conditional_entry_point", "set_finish_point"),
)
#: Checked outside their function, these would fail, or give a variable the wrong type.
NEED_THEIR_SCOPE = (
    *(nodes.AssignmentExpr, nodes.AwaitExpr, nodes.DictionaryComprehension, nodes.GeneratorExpr),
    *(nodes.LambdaExpr, nodes.SuperExpr, nodes.YieldExpr, nodes.YieldFromExpr),
)


class Builder:
    """All that a module does with the graph that `expr` belongs to."""

    def __init__(self, checker: Checker, expr: Expression) -> None:
        self.checker, self._uses = checker, _uses(checker.bindings)
        self._key = self._uses.key(expr)
        self.calls = self._uses.calls.get(self._key, [])

    def nodes(self) -> Iterator[tuple[str | None, Expression | None]]:
        """The name and the function of each node, where they can be told."""
        for call in self.calls:
            if call.name in ("add_node", "add_sequence"):
                yield from nodes_of(self.checker, call)

    def names(self) -> list[str] | None:
        """Those of all its nodes, or `None` if there may be others."""
        found = [name for name, _ in self.nodes()]
        finished = any(call.name == "compile" for call in self.calls)
        if None in found or not finished or self._key in self._uses.escaped:
            return None
        return [name for name in found if name is not None]

    def is_sent_to(self, node: str | None) -> bool:
        """Whether a `Send` may give this node something else than the state."""
        named = [literals.text(self.checker, each) for each in self._uses.sent]
        here = bool(named) and (node is None or node in named or None in named)
        return here or self.checker.imports_a_user_of("Send")


def nodes_of(checker: Checker, call: Call) -> Iterator[tuple[str | None, Expression | None]]:
    if call.name == "add_node":
        yield _named(checker, call.argument("node", 0), call.argument("action", 1))
        return
    for entry in literals.items(checker, call.argument("nodes", 0)) or [nodes.EllipsisExpr()]:
        first, second, *_ = *(literals.items(checker, entry) or [entry]), None
        yield _named(checker, first, second)


def _named(
    checker: Checker, first: Expression | None, second: Expression | None
) -> tuple[str | None, Expression | None]:
    if second is not None:
        return literals.text(checker, first), second
    function = getattr(first, "node", None)
    return function.name if isinstance(function, nodes.FuncDef) else None, first


class _Uses:
    """A graph goes by its variable, or if it has none, by the call that made it."""

    def __init__(self, bindings: Bindings) -> None:
        self._variables: dict[object, object] = {}
        self.escaped: set[object] = set()
        for target, value, _ in bindings.all:
            start, variable = _start(value), getattr(target, "node", None)
            if _is_new(start) and isinstance(target, NameExpr) and bindings.of(target)[0].block:
                self._variables[start] = variable
            elif getattr(start, "node", target) is not variable:
                self.escaped |= {variable, self.key(value)}
        self.calls: dict[object, list[Call]] = {}
        self.sent: list[Expression | None] = []
        for expr in bindings.expressions:
            if isinstance(expr, CallExpr):
                self._read(expr)
            for part in _handed_on(expr):
                self.escaped.add(self.key(part))
        made = {*self._variables.values()}
        self.escaped |= {*map(self.key, bindings.returned)}
        self.escaped |= {key for key in self.calls if key not in made and not _is_new(key)}

    def _read(self, expr: CallExpr) -> None:
        if callee_name(expr) == SEND:
            self.sent.append(Call(expr, "Send").argument("node", 0))
        elif isinstance(method := expr.callee, MemberExpr) and method.name in (*CHAINED, "compile"):
            self.calls.setdefault(self.key(method.expr), []).append(Call(expr, method.name))

    def key(self, expr: Expression) -> object:
        start = _start(expr)
        return self._variables.get(start) or getattr(start, "node", None) or start


_uses = lru_cache(maxsize=1)(_Uses)


def _start(expr: Expression) -> Expression:
    """`graph`, in `graph.add_node(...).add_edge(...)`."""
    while isinstance(expr, CallExpr) and getattr(expr.callee, "name", None) in CHAINED:
        if not isinstance(expr.callee, MemberExpr):
            break
        expr = expr.callee.expr
    return expr


def _is_new(expr: object) -> bool:
    return isinstance(expr, CallExpr) and callee_name(expr) == BUILDER


def _handed_on(expr: Expression) -> list[Expression]:
    match expr:
        case CallExpr():
            return expr.args
        case nodes.ListExpr() | nodes.TupleExpr():
            return expr.items
        case nodes.DictExpr():
            return [value for _, value in expr.items]
    return []


def _definition(checker: Checker, function: Expression) -> nodes.FuncItem | None:
    written = checker.bindings.resolve(function)
    found = written if isinstance(written, nodes.LambdaExpr) else getattr(written, "node", None)
    if found is None and isinstance(written, MemberExpr):  # A method.
        found = getattr(get_proper_type(checker.type_of(written)), "definition", None)
    return found if isinstance(found, nodes.FuncItem) and checker.defines(found) else None


def type_inside(checker: Checker, function: Expression, expr: Expression) -> Shape:
    """The type of an expression in the body of `function`, which mypy may not have checked yet."""
    definition = _definition(checker, function)
    signature = definition and definition.type
    declared: dict[object, Type] = {}
    if definition and isinstance(signature, CallableType):
        declared = {a.variable: t for a, t in zip(definition.arguments, signature.arg_types)}

    def local(name: NameExpr) -> Type:
        if (value := checker.bindings.resolve(name)) is not name:
            return checked(value)
        unchanged = isinstance(name.node, nodes.Var) and not checker.bindings.of(name)
        return declared.get(name.node, ANY) if unchanged else ANY

    def checked(value: Expression) -> Type:
        parts = get_subexpressions(value)
        if any(isinstance(each, NEED_THEIR_SCOPE) for each in parts):
            return ANY
        names = (each for each in parts if isinstance(each, NameExpr))
        given: dict[Expression, Type] = {n: local(n) for n in names if n.kind == nodes.LDEF}
        trial = checker.trial(value, None, given)
        return ANY if trial.errors else trial.type

    return literals.display(checker, expr, partial(type_inside, checker, function)) or checked(expr)


def returned(checker: Checker, function: Expression) -> list[Expression] | None:
    """What a lambda, or a function of this module, may return."""
    if (definition := _definition(checker, function)) is None:
        return None
    found = (each for each in statements(definition.body) if isinstance(each, nodes.ReturnStmt))
    return [way for each in found if each.expr for way in ways(checker, each.expr)]


def keys_read(checker: Checker, function: Expression) -> list[str]:
    """The keys that a function of this module reads in its input, if it takes them for granted."""
    definition = _definition(checker, function)
    if definition is None or tests_keys(definition) or checker.bindings.changes_input(function):
        return []
    given = [each.variable for each in definition.arguments if not each.variable.is_self][:1]
    return [
        each.index.value
        for each in get_subexpressions(definition)
        if isinstance(each, nodes.IndexExpr) and isinstance(each.index, nodes.StrExpr)
        if isinstance(each.base, NameExpr) and each.base.node in given
    ]


def ways(checker: Checker, expr: Expression) -> Iterator[Expression]:
    """The sides of a conditional, or the items of a list."""
    match expr := checker.bindings.resolve(expr):
        case nodes.ConditionalExpr():
            parts = [expr.if_expr, expr.else_expr]
        case nodes.ListExpr() | nodes.TupleExpr():
            parts = expr.items
        case nodes.ListComprehension():
            parts = [expr.generator.left_expr]
        case _:
            parts = []
            yield expr
    for part in parts:
        yield from ways(checker, part)


def reducers(checker: Checker, key: str) -> set[str]:
    """The name of the reducer in each of this module's declarations of `key`, or "" for none.

    mypy drops `Annotated`, so this can be known only where the source is at hand.
    """
    return {
        "?" if isinstance(field.type, TypeAliasType) else _reducer(field.unanalyzed_type)
        for definition in checker.bindings.classes
        for field in definition.defs.body
        if isinstance(field, nodes.AssignmentStmt) and getattr(field.lvalues[0], "name", "") == key
    }


def _reducer(written: Type | None) -> str:
    if not isinstance(written, UnboundType) or not written.args:
        return ""
    if written.name.endswith("Annotated"):
        return str(getattr(written.args[-1], "name", "?")).rpartition(".")[2]
    return _reducer(written.args[0]) if written.name.endswith("Required") else ""
