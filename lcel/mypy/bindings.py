"""What a module does with its names, read from its syntax.

mypy gives a variable one type. The plugin also wants the expression behind a name that is assigned
once, and has to know which values the program treats as plain dicts or replaces later.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from mypy import nodes
from mypy.nodes import Expression, MemberExpr, NameExpr, RefExpr, Var
from mypy.server.subexpr import get_subexpressions
from mypy.types import Instance, get_proper_type

MUTATORS = {"append", "clear", "extend", "insert", "pop", "remove", "setdefault", "update"}
BLOCKS = (
    "defs",
    "items",
    "impl",
    "func",
    "body",
    "else_body",
    "handlers",
    "finally_body",
    "bodies",
)


class Binding(NamedTuple):
    """`target` is set to `value`, or if not `exact` to something taken from it."""

    target: NameExpr | MemberExpr
    value: Expression
    exact: bool


class Bindings:
    """The assignments of one module."""

    def __init__(self, module: nodes.MypyFile) -> None:
        self._by_name: dict[str, list[Binding]] = defaultdict(list)
        self._changed: list[Expression] = []
        self._indexed: list[Expression] = []
        self.returned: set[Expression] = set()
        self.annotated: set[Expression] = set()
        for statement in _statements(module):
            self._read_statement(statement)
        for expr in get_subexpressions(module):
            self._read_expression(expr)
        targets = [each.target for named in self._by_name.values() for each in named]
        #: Expressions whose variable is given another value elsewhere.
        self.replaced = self._origins(each for each in targets if len(self.of(each)) > 1)
        #: Expressions whose value is changed in place.
        self.changed = self._origins(self._changed)
        #: Expressions whose value is read with a computed key.
        self.indexed = self._origins(self._indexed)

    def of(self, ref: Expression) -> list[Binding]:
        """Every assignment in this module to a name or an attribute."""
        if not isinstance(ref, NameExpr | MemberExpr) or not (var := _variable(ref)):
            return []
        found = [each for each in self._by_name.get(ref.name, []) if _may_set(each.target, var)]
        return [Binding(ref, ref, exact=False), *found] if var.is_argument and found else found

    def definition(self, ref: Expression) -> Expression | None:
        """The one expression that a name ever stands for."""
        value = self._only_value(ref)
        return None if value is None or value in self.changed or self._leads_back(value) else value

    def resolve(self, expr: Expression) -> Expression:
        """The expression itself, or its definition if it is a name that has one."""
        value = self.definition(expr)
        return expr if value is None else self.resolve(value)

    def _only_value(self, ref: Expression) -> Expression | None:
        match self.of(ref):
            # An annotated attribute may be a field, which a constructor sets out of our sight.
            case [Binding(NameExpr(node=Var(is_initialized_in_class=True, is_inferred=False)))]:
                return None
            case [Binding(_, value, True)]:
                return value
        return None

    def _leads_back(self, start: Expression) -> bool:
        seen, pending = set(), [start]
        while pending:
            for value in map(self._only_value, get_subexpressions(pending.pop())):
                if value is not None and value not in seen:
                    seen.add(value)
                    pending.append(value)
        return start in seen

    def _origins(self, uses: Iterable[Expression]) -> set[Expression]:
        """The uses, and the expressions that their values come from."""
        found, pending = set(), list(uses)
        while pending:
            if (expr := pending.pop()) not in found:
                found.add(expr)
                pending += [*_sources(expr), *(each.value for each in self.of(expr))]
        return found

    def _read_statement(self, statement: nodes.Node) -> None:
        match statement:
            case nodes.AssignmentStmt() if not isinstance(statement.rvalue, nodes.TempNode):
                for target in statement.lvalues:
                    self._bind(target, statement.rvalue, exact=True)
                if statement.unanalyzed_type:
                    self.annotated.add(statement.rvalue)
            case nodes.OperatorAssignmentStmt():
                self._bind(statement.lvalue, statement.rvalue)
            case nodes.ForStmt():
                self._bind(statement.index, statement.expr)
            case nodes.WithStmt():
                for name, manager in zip(statement.target, statement.expr):
                    self._bind(name, manager)
            case nodes.DelStmt():
                self._bind(statement.expr, statement.expr)
            case nodes.ReturnStmt(expr=Expression() as value):
                self.returned.add(value)

    def _read_expression(self, expr: Expression) -> None:
        match expr:
            case nodes.AssignmentExpr():
                self._bind(expr.target, expr.value)
            case nodes.GeneratorExpr() | nodes.DictionaryComprehension():
                for target, source in zip(expr.indices, expr.sequences):
                    self._bind(target, source)
            case nodes.IndexExpr() if not isinstance(expr.index, nodes.StrExpr | nodes.IntExpr):
                self._indexed.append(expr.base)
            case MemberExpr() if expr.name in MUTATORS:
                self._changed.append(expr.expr)

    def _bind(self, target: Expression | None, value: Expression, *, exact: bool = False) -> None:
        match target:
            case NameExpr() | MemberExpr():
                self._by_name[target.name].append(Binding(target, value, exact))
            case nodes.TupleExpr() | nodes.ListExpr():
                for item in target.items:
                    self._bind(item, value)
            case nodes.StarExpr():
                self._bind(target.expr, value)
            case nodes.IndexExpr():
                self._changed.append(target.base)


def _statements(node: object) -> Iterator[nodes.Node]:
    # A plugin cannot subclass the visitors of a compiled mypy.
    if isinstance(node, list):
        for item in node:
            yield from _statements(item)
    elif isinstance(node, nodes.Statement | nodes.MypyFile):
        yield node
        for name in BLOCKS:
            yield from _statements(getattr(node, name, None))


def _variable(ref: NameExpr | MemberExpr) -> Var | None:
    """The variable behind a name, or behind an attribute of `self` or of a class."""
    node = ref.node
    if node is None and isinstance(ref, MemberExpr) and isinstance(ref.expr, RefExpr):
        owner = ref.expr.node
        if isinstance(owner, Var) and isinstance(held := get_proper_type(owner.type), Instance):
            owner = held.type if owner.is_self else None
        symbol = owner.get(ref.name) if isinstance(owner, nodes.TypeInfo) else None
        node = symbol.node if symbol else None
    return node if isinstance(node, Var) else None


def _may_set(target: NameExpr | MemberExpr, var: Var) -> bool:
    other = _variable(target)
    if other is var or not var.info:
        return other is var
    return other is None or (bool(other.info) and var.info in other.info.mro)


def _sources(expr: Expression) -> list[Expression]:
    """The expressions whose values `expr` hands on, whole or in part."""
    match expr:
        case nodes.AwaitExpr():
            return [expr.expr]
        case nodes.IndexExpr() if not isinstance(expr.index, nodes.StrExpr):
            return [expr.base]
        case nodes.ConditionalExpr():
            return [expr.if_expr, expr.else_expr]
        case nodes.ListExpr():
            return expr.items
        case nodes.DictExpr():
            return [value for _, value in expr.items]
        case nodes.ListComprehension():
            return [expr.generator.left_expr]
        case nodes.CallExpr(callee=NameExpr(name="enumerate" | "list" | "next" | "zip")):
            return expr.args
    return []
