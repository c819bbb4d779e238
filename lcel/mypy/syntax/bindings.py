"""What a module does with its names, read from its syntax.

mypy gives a variable one type. The plugin also wants the expression that a name stands for, and
has to know which values the program treats as plain dicts or replaces later.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from mypy import nodes
from mypy.nodes import Expression, FuncDef, MemberExpr, NameExpr, RefExpr, TypeInfo, Var
from mypy.server.subexpr import get_subexpressions

from lcel.mypy.syntax.statements import DEFINITIONS, assignments, blocks, is_pipe, within

MUTATORS = {"append", "clear", "extend", "insert", "pop", "remove", "setdefault", "update"}
#: To set or change one of these attributes is to change the prompt that has it.
PROMPT_FIELDS = {"input_variables", "messages", "partial_variables", "template"}


class Binding(NamedTuple):
    """`target` is set to `value` by a plain assignment in `block`, or else to something from it."""

    target: NameExpr | MemberExpr
    value: Expression
    block: Sequence[nodes.Statement] | None = None


class Bindings:
    """The assignments of one module, and the uses that its values are put to."""

    def __init__(self, module: nodes.MypyFile) -> None:
        self.module = module
        self._by_name: dict[str, list[Binding]] = defaultdict(list)
        self._uses: dict[str, list[Expression]] = defaultdict(list)
        self.statements = [*within(module, nested=True)]
        self.classes = [each for each in self.statements if isinstance(each, nodes.ClassDef)]
        self.subclassed = {base for each in self.classes if each.info for base in each.info.mro[1:]}
        self.functions = [each for each in self.statements if isinstance(each, FuncDef)]
        #: The function of each parameter.
        self.parameters = {arg.variable: each for each in self.functions for arg in each.arguments}
        #: Every expression, and the innermost `def` around it.
        self.expressions: dict[Expression, FuncDef | None] = dict.fromkeys(
            get_subexpressions(module)
        )
        for function in self.functions:
            self.expressions |= dict.fromkeys(get_subexpressions(function.body), function)
        for block in blocks(module):
            for statement in block:
                self._read(statement, block)
        for expr in self.expressions:
            self._read(expr, None)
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
                self.declared.add(self.value(name) or name)
        #: Values whose variable goes on to hold a longer pipe, and that variable.
        self.grown = {
            each.value: each.target
            for each in bindings
            if any(is_pipe(later.value) or not later.block for later in self.of(each.target)[1:])
        }

    def symbol(self, ref: Expression) -> nodes.SymbolNode | None:
        """What a name refers to, or an attribute of `self`, of a class or of a module."""
        if isinstance(ref, MemberExpr) and ref.node is None:
            owner = self.owner(ref.expr)
            found = owner and owner.get(ref.name)
            return found.node if found else None
        return ref.node if isinstance(ref, RefExpr) else None

    def owner(self, expr: Expression) -> TypeInfo | None:
        """The class that `self` or `cls` belongs to, or that a name stands for."""
        node = expr.node if isinstance(expr, RefExpr) else None
        method = self.parameters.get(node) if isinstance(node, Var) else None
        if method and method.info and not method.is_static and method.arguments[0].variable is node:
            return method.info
        return node if isinstance(node, TypeInfo) else None

    def of(self, ref: Expression) -> list[Binding]:
        """Every assignment in this module to a name or an attribute."""
        if not isinstance(ref, NameExpr | MemberExpr) or not isinstance(
            var := self.symbol(ref), Var
        ):
            return []
        found = self._assigning(var, ref.name)
        return [Binding(ref, ref), *found] if found and var in self.parameters else found

    def is_inferred(self, ref: Expression) -> bool:
        """Whether a name or an attribute has no annotation."""
        return isinstance(var := self.symbol(ref), Var) and var.is_inferred

    def is_straight(self, ref: Expression) -> bool:
        """Whether a name is only assigned in one block, so that each use has one value."""
        found = self.of(ref)
        return all(each.block and each.block is found[0].block for each in found)

    def value(self, ref: Expression) -> Expression | None:
        """The expression that a name is sure to stand for, where it is used."""
        return self._untouched(_only(self.of(ref)) or _latest(self.of(ref), ref))

    def only_value(self, var: Var) -> Expression | None:
        """The expression that a variable stands for once the module has run."""
        found = self._assigning(var, var.name)
        is_straight = all(each.block is self.module.defs for each in found)
        return self._untouched(_only(found[-1:] if is_straight else found))

    def calls_of(self, function: FuncDef) -> list[nodes.CallExpr]:
        """This module's calls of a function, or none if it also hands the function on."""
        calls = {each.callee: each for each in self.expressions if isinstance(each, nodes.CallExpr)}
        named = (each for each in self.expressions if isinstance(each, NameExpr | MemberExpr))
        is_method = bool(function.info)
        uses = [
            each
            for each in named
            if each.name == function.name
            and (is_method or each.node is function or each.fullname == function.fullname)
        ]
        is_only_called = all(each in calls for each in uses) and not function.is_decorated
        return [calls[each] for each in uses] if is_only_called else []

    def is_changed(self, var: nodes.SymbolNode | None) -> bool:
        return any(isinstance(each, RefExpr) and each.node is var for each in self.changed)

    def is_given(self, field: Var) -> bool:
        """Whether a call in this module may give a field of a class another value."""
        for call in self.expressions:
            if isinstance(call, nodes.CallExpr):
                made = self.owner(call.callee)
                hidden = made and field.info in made.mro and None in call.arg_names
                if hidden or field.name in call.arg_names:
                    return True
        return False

    def _untouched(self, value: Expression | None) -> Expression | None:
        is_lent = isinstance(value, nodes.DictExpr | nodes.ListExpr) and value in self.lent
        return None if is_lent or value in self.changed else value

    def _assigning(self, var: Var, name: str) -> list[Binding]:
        def may_set(target: Expression) -> bool:
            other = self.symbol(target)
            if other is var or not var.info:
                return other is var
            return not isinstance(other, Var) or (bool(other.info) and var.info in other.info.mro)

        return [each for each in self._by_name.get(name, []) if may_set(each.target)]

    def _origins(self, uses: Iterable[Expression]) -> set[Expression]:
        """The uses, and the expressions that their values come from."""
        found, pending = set(), list(uses)
        while pending:
            if (expr := pending.pop()) not in found:
                found.add(expr)
                pending += [*handed_on_by(expr), *(each.value for each in self.of(expr))]
        return found

    def _read(self, node: nodes.Node, block: list[nodes.Statement] | None) -> None:
        for target, value, is_whole in assignments(node):
            if isinstance(target, NameExpr | MemberExpr):
                self._by_name[target.name].append(
                    Binding(target, value, block if is_whole else None)
                )
            if isinstance(target, nodes.IndexExpr):
                self._change(target.base)
            elif isinstance(target, MemberExpr) and target.name in PROMPT_FIELDS:
                self._change(target.expr)
        match node:
            case nodes.AssignmentStmt() if node.unanalyzed_type:
                self._uses["annotated"].append(node.rvalue)
            case nodes.ReturnStmt(expr=Expression() as value):
                self._uses["returned"].append(value)
            case nodes.IndexExpr() if not isinstance(node.index, nodes.StrExpr | nodes.IntExpr):
                self._uses["indexed"].append(node.base)
            case nodes.ListExpr() if len(node.items) > 1:  # mypy joins their rows into one.
                self._uses["indexed"] += node.items
            case MemberExpr() if node.name in MUTATORS:
                self._change(node.expr)
            case nodes.CallExpr(callee=RefExpr(node=FuncDef())):
                self._uses["lent"] += [each for each in node.args if isinstance(each, RefExpr)]

    def _change(self, expr: Expression) -> None:
        self._uses["changed"].append(expr)
        if isinstance(expr, MemberExpr) and expr.name in PROMPT_FIELDS:
            self._uses["changed"].append(expr.expr)


def _only(found: list[Binding]) -> Expression | None:
    """The one value of a variable. `self.chain = None` only holds the place for it."""
    found = [
        each for each in found if not (is_none(each.value) and isinstance(each.target, MemberExpr))
    ]
    return found[0].value if len(found) == 1 and found[0].block else None


def _latest(found: list[Binding], use: Expression) -> Expression | None:
    """The value from the last assignment before a use, if every way to the use goes through it."""
    earlier = [each for each in found if (each.value.end_line or each.value.line) < use.line]
    last = max(earlier, key=lambda each: each.target.line, default=None)
    around = next((each for each in (last and last.block) or () if _spans(each, use)), None)
    if last is None or around is None:
        return None
    inside = [each for each in (around, *within(around)) if _spans(each, use)]
    loops = [each for each in inside if isinstance(each, nodes.ForStmt | nodes.WhileStmt)]
    comes_round = any(_spans(loop, each.target) for loop in loops for each in found)
    runs_later = any(isinstance(each, DEFINITIONS) for each in inside) and len(earlier) < len(found)
    return None if comes_round or runs_later else last.value


def _spans(statement: nodes.Statement, expr: Expression) -> bool:
    return statement.line <= expr.line <= (statement.end_line or statement.line)


def is_none(expr: Expression | None) -> bool:
    return isinstance(expr, NameExpr) and expr.name == "None"


def handed_on_by(expr: Expression) -> list[Expression]:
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
        case nodes.CallExpr(callee=RefExpr(fullname="asyncio.runners.run")):
            return expr.args
    return []
