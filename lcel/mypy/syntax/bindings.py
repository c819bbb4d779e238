"""What a module does with its names, read from its syntax.

mypy gives a variable one type. The plugin also wants the expression behind a name that is assigned
once, and has to know which values the program treats as plain dicts or replaces later.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from mypy import nodes
from mypy.nodes import Expression, MemberExpr, NameExpr, RefExpr, Var
from mypy.server.subexpr import get_subexpressions
from mypy.types import Instance, get_proper_type

MUTATORS = {"append", "clear", "extend", "insert", "pop", "remove", "setdefault", "update"}
CHILDREN = (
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

DEFINITIONS = (nodes.FuncDef, nodes.Decorator, nodes.OverloadedFuncDef, nodes.ClassDef)


class Binding(NamedTuple):
    """`target` is set to `value` by a plain assignment in `block`, or else to something from it."""

    target: NameExpr | MemberExpr
    value: Expression
    block: Sequence[nodes.Statement] | None = None


class Bindings:
    """The assignments of one module, and the uses that its values are put to."""

    def __init__(self, module: nodes.MypyFile) -> None:
        self._by_name: dict[str, list[Binding]] = defaultdict(list)
        self._uses: dict[str, list[Expression]] = defaultdict(list)
        self.subclassed: set[nodes.TypeInfo] = set()
        self.classes: list[nodes.ClassDef] = []
        self.expressions = get_subexpressions(module)
        #: The type of each pipeline that the hooks have seen being built.
        self.built: dict[nodes.Context, Instance] = {}
        for block in _blocks(module.defs):
            for statement in block:
                self._read_statement(statement, block)
        for expr in self.expressions:
            self._read_expression(expr)
        self.all = bindings = [each for named in self._by_name.values() for each in named]
        #: Values whose variable is given another value elsewhere.
        self.replaced = self._origins(each.value for each in bindings if self.of(each.target)[1:])
        #: Values that are changed in place.
        self.changed = self._origins(self._uses["changed"])
        #: Values that are read with a computed key, or listed with others.
        self.indexed = self._origins(self._uses["indexed"])
        #: Values that are handed to a function, which might change them.
        self.lent = self._origins(self._uses["lent"])
        #: Values that stand in an annotated assignment, or are sure to be returned.
        self.declared = {*self._uses["returned"], *self._uses["annotated"]}
        #: Values that are returned, there and then or under a local name.
        self.returned = {*self._uses["returned"]}
        for name in self._uses["returned"]:
            if isinstance(name, NameExpr) and name.kind == nodes.LDEF:
                self.returned.update(each.value for each in self.of(name))
                self.declared.add(self.resolve(name))
        #: Values whose variable goes on to hold a longer pipe, and that variable.
        self.grown = {
            each.value: each.target
            for each in bindings
            if any(_is_pipe(later.value) or not later.block for later in self.of(each.target)[1:])
        }

    def of(self, ref: Expression) -> list[Binding]:
        """Every assignment in this module to a name or an attribute."""
        if not isinstance(ref, NameExpr | MemberExpr) or not (var := _variable(ref)):
            return []
        found = [each for each in self._by_name.get(ref.name, []) if _may_set(each.target, var)]
        return [Binding(ref, ref), *found] if var.is_argument and found else found

    def changes_input(self, function: Expression) -> bool:
        """Whether a lambda, or a function of this module, changes its first argument in place."""
        found = self.resolve(function)
        definition = found.node if isinstance(found, RefExpr) else found
        # A function from mypy's cache has no arguments.
        first = [each.variable for each in getattr(definition, "arguments", [])[:1]]
        return any(isinstance(each, NameExpr) and each.node in first for each in self.changed)

    def is_inferred(self, ref: Expression) -> bool:
        """Whether a name or an attribute has no annotation."""
        var = _variable(ref) if isinstance(ref, NameExpr | MemberExpr) else None
        return var is not None and var.is_inferred

    def is_straight(self, ref: Expression) -> bool:
        """Whether a name is only assigned in one block, so that each use has one value."""
        found = self.of(ref)
        return all(each.block and each.block is found[0].block for each in found)

    def resolve(self, expr: Expression) -> Expression:
        """The expression that a name stands for, or else `expr` itself."""
        value = self._value(expr)
        if value is None or value in self.changed or self._leads_back(value):
            return expr
        mutable = isinstance(value, nodes.DictExpr | nodes.ListExpr)
        return expr if mutable and value in self.lent else self.resolve(value)

    def _value(self, ref: Expression) -> Expression | None:
        found = self.of(ref)
        if not found or not (block := found[0].block) or not self.is_straight(ref):
            return None
        match found[0].target.node:
            # An annotated attribute may be a field, which a constructor sets out of our sight.
            case Var(is_initialized_in_class=True, is_inferred=False, is_classvar=False):
                return None
        if len(found) == 1:
            return found[0].value
        around = next((each for each in block if _spans(each, ref)), None)
        if around is None or isinstance(around, nodes.SymbolNode | nodes.ClassDef):
            return None
        earlier = [each.value for each in found if each.target.line < around.line]
        return earlier[-1] if earlier else None

    def _leads_back(self, start: Expression) -> bool:
        seen, pending = set(), [start]
        while pending:
            for value in map(self._value, get_subexpressions(pending.pop())):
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

    def _read_statement(self, statement: nodes.Statement, block: list[nodes.Statement]) -> None:
        match statement:
            case nodes.AssignmentStmt() if not isinstance(statement.rvalue, nodes.TempNode):
                for target in statement.lvalues:
                    self._bind(target, statement.rvalue, block)
                if statement.unanalyzed_type:
                    self._uses["annotated"].append(statement.rvalue)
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
                self._uses["returned"].append(value)
            case nodes.ClassDef():
                self.classes.append(statement)
                bases = statement.info.mro[1:] if statement.info else []
                self.subclassed.update(each for each in bases if each.module_name != "builtins")

    def _read_expression(self, expr: Expression) -> None:
        match expr:
            case nodes.AssignmentExpr():
                self._bind(expr.target, expr.value)
            case nodes.GeneratorExpr() | nodes.DictionaryComprehension():
                for target, source in zip(expr.indices, expr.sequences):
                    self._bind(target, source)
            case nodes.IndexExpr() if not isinstance(expr.index, nodes.StrExpr | nodes.IntExpr):
                self._uses["indexed"].append(expr.base)
            case nodes.ListExpr() if len(expr.items) > 1:  # mypy joins their rows into one.
                self._uses["indexed"] += expr.items
            case MemberExpr() if expr.name in MUTATORS:
                self._uses["changed"].append(expr.expr)
            case nodes.CallExpr(callee=RefExpr(node=nodes.FuncDef())):
                self._uses["lent"] += [each for each in expr.args if isinstance(each, RefExpr)]

    def _bind(
        self,
        target: Expression | None,
        value: Expression,
        block: list[nodes.Statement] | None = None,
    ) -> None:
        match target:
            case NameExpr() | MemberExpr():
                self._by_name[target.name].append(Binding(target, value, block))
            case nodes.TupleExpr() | nodes.ListExpr():
                for item in target.items:
                    self._bind(item, value)
            case nodes.StarExpr():
                self._bind(target.expr, value)
            case nodes.IndexExpr():
                self._uses["changed"].append(target.base)


def _blocks(block: list[nodes.Statement]) -> Iterator[list[nodes.Statement]]:
    """The block and all those inside it. A plugin cannot subclass a compiled mypy's visitors."""
    yield block
    for statement in block:
        yield from _inner_blocks(statement)


def _inner_blocks(node: object) -> Iterator[list[nodes.Statement]]:
    if isinstance(node, nodes.Block):
        yield from _blocks(node.body)
    elif isinstance(node, list | nodes.Statement):
        children = node if isinstance(node, list) else [getattr(node, n, None) for n in CHILDREN]
        for child in children:
            yield from _inner_blocks(child)


def statements(node: object) -> Iterator[nodes.Statement]:
    """Those in a function's body, leaving out the functions and classes that it defines."""
    for child in node if isinstance(node, list) else [getattr(node, n, None) for n in CHILDREN]:
        if isinstance(child, nodes.Statement) and not isinstance(child, DEFINITIONS):
            yield child
            yield from statements(child)
        elif isinstance(child, list):
            yield from statements(child)


def _spans(statement: nodes.Statement, expr: Expression) -> bool:
    return statement.line <= expr.line <= (statement.end_line or statement.line)


def _is_pipe(expr: Expression) -> bool:
    return isinstance(expr, nodes.OpExpr) and expr.op == "|"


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
        case nodes.IndexExpr():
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
