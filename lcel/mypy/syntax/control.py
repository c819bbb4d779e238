"""Control flow: whether a piece of code runs, before which other, and under which handlers."""

from collections.abc import Iterator
from itertools import pairwise
from typing import TypeGuard

from mypy import nodes
from mypy.nodes import Context, Expression, FuncItem, Node

from lcel.mypy.syntax.statements import always_leaves, within

#: The attributes under which mypy keeps the parts of a statement or an expression.
PARTS = (
    *("defs", "impl", "func", "decorators", "arguments", "initializer", "lvalues", "lvalue"),
    *("rvalue", "expr", "msg", "from_expr", "subject", "guards", "target", "types"),
    *("body", "bodies", "handlers", "else_body", "finally_body", "callee", "args", "items"),
    *("left", "right", "operands", "base", "index", "begin_index", "end_index", "stride"),
    *("cond", "if_expr", "else_expr", "generator", "indices", "sequences", "condlists"),
    *("left_expr", "key", "value"),
)
LOOPS = (nodes.ForStmt, nodes.WhileStmt)
COMPREHENSIONS = (nodes.GeneratorExpr, nodes.DictionaryComprehension)
#: The context managers that mean an exception to be raised in their block.
EXPECTING = ("raises", "suppress", "assertRaises", "assertRaisesRegex")

_parts_by_class: dict[type, list[str]] = {}


class Control:
    """The code of one module, with the way up from each piece."""

    def __init__(self, module: nodes.MypyFile) -> None:
        self._parents: dict[Node, Node] = {}
        self._first_exits: dict[Node, int] = {}
        pending: list[Node] = [module]
        while pending:
            node = pending.pop()
            parts = children(node)
            self._parents.update(dict.fromkeys(parts, node))
            pending += parts

    def __contains__(self, node: object) -> bool:
        return node in self._parents

    def parent(self, node: Node) -> Node | None:
        return self._parents.get(node)

    def upwards(self, node: Context) -> Iterator[Node]:
        """The node, and each one around it."""
        around = node if isinstance(node, Node) else None
        while around:
            yield around
            around = self._parents.get(around)

    def function_around(self, node: Context) -> FuncItem | None:
        """The innermost `def` or lambda."""
        for inner, outer in pairwise(self.upwards(node)):
            if isinstance(outer, FuncItem) and inner is outer.body:
                return outer
        return None

    def is_inside(self, node: Context, outer: Context) -> bool:
        return any(each is outer for each in self.upwards(node))

    def is_sure(self, node: Node) -> bool:
        """Whether it runs on each call of its function, unless something raises first."""
        for inner, outer in self._links_in_function(node):
            if is_conditional(inner, outer) or self._may_leave_before(inner, outer):
                return False
        return True

    def arms_around(self, node: Node) -> list[Node]:
        """The pieces of its function that hold it, and run only under a condition."""
        links = self._links_in_function(node)
        return [inner for inner, outer in links if is_conditional(inner, outer)]

    def dominates(self, first: Node, then: Node) -> bool:
        """Whether `first` has run whenever `then` does."""
        around = {*self.upwards(then)}
        for inner, outer in pairwise(self.upwards(first)):
            # In a `try`, something may raise before it, and be handled.
            if is_conditional(inner, outer) or isinstance(outer, nodes.TryStmt):
                return False
            if outer in around:
                return ends_before(first, then)
        return False

    def may_precede(self, first: Node, then: Node) -> bool:
        """Whether `first` can have run when `then` does."""
        if self.function_around(first) is not self.function_around(then):
            return True
        around = {*self.upwards(then)}
        for inner, outer in pairwise(self.upwards(first)):
            # After a block that always leaves, only a handler or a `finally` can run.
            if isinstance(inner, nodes.Block) and always_leaves(inner):
                return isinstance(outer, nodes.TryStmt) and outer in around
            if outer in around:
                return self._comes_round(outer) or _leads_to(inner, outer, then)
        return False

    def is_set_before(self, target: Expression, use: Expression) -> bool:
        """Whether the assignment to `target` has been made whenever `use` runs."""
        setter = self._parents.get(target)
        while isinstance(setter, nodes.TupleExpr | nodes.ListExpr):
            setter = self._parents.get(setter)
        if isinstance(setter, nodes.ForStmt):
            return self.is_inside(use, setter.body)
        if isinstance(setter, COMPREHENSIONS):
            return self.is_inside(use, setter)
        return target is not use and setter is not None and self.dominates(setter, use)

    def may_come_between(self, first: Node | None, middle: Node, last: Node) -> bool:
        """Whether `middle` can run after `first`, which dominates `last`, and before `last`."""
        if not self.may_precede(middle, last):
            return False
        if first is None:
            return True
        home = self.function_around(first)
        if self.function_around(middle) is not home:
            # Another function may be called at any time, but hardly between two lines of this one.
            return home is None or home is not self.function_around(last)
        if position(middle) < position(first):
            return False
        if home is not self.function_around(last) or self._is_earlier(middle, last):
            return True
        # It stands later, so it takes a loop that does not set the name anew.
        loops = (each for each in self.upwards(last) if isinstance(each, LOOPS))
        return any(not self.is_inside(first, loop) for loop in loops)

    def loops_around(self, node: Node) -> list[nodes.ForStmt]:
        """The `for` loops that repeat it, outermost first."""
        links = self._links_in_function(node)
        found = [
            loop for part, loop in links if isinstance(loop, nodes.ForStmt) and part is loop.body
        ]
        return found[::-1]

    def repeater(self, node: Node) -> Node | None:
        """The innermost loop or function that may run it more than once."""
        for inner, outer in pairwise(self.upwards(node)):
            if isinstance(outer, (*LOOPS, FuncItem)) and inner is outer.body:
                return outer
        return None

    def tries_around(self, node: Node) -> list[nodes.TryStmt]:
        """The `try` statements whose handlers get what it raises, innermost first."""
        links = self._links_in_function(node)
        return [
            each for part, each in links if isinstance(each, nodes.TryStmt) and part is each.body
        ]

    def is_a_condition(self, value: Expression) -> bool:
        """Whether what happens next hangs on its truth, or on a comparison with it."""
        match self.parent(value):
            case nodes.IfStmt() | nodes.WhileStmt() | nodes.AssertStmt():
                return True
            case nodes.ComparisonExpr() | nodes.UnaryExpr(op="not"):
                return True
            case nodes.CallExpr(callee=nodes.NameExpr(name="isinstance")):
                return True
            case nodes.ConditionalExpr(cond=first) | nodes.OpExpr(op="or", left=first):
                return value is first
            case nodes.OpExpr(op="and") | nodes.AssignmentExpr() as outer:
                return value is getattr(outer, "left", None) or self.is_a_condition(outer)
        return False

    def failed_tests(self, node: Context) -> Iterator[Expression]:
        """What is false where it runs: after `if test: return`, or under `if not test`."""
        for inner, outer in pairwise(self.upwards(node)):
            match outer:
                case nodes.IfStmt(expr=[test], body=[body]) if inner is body:
                    yield from (each.expr for each in operands(test, "and") if _is_negated(each))
                case nodes.Block(body=statements) if isinstance(inner, nodes.Statement):
                    for earlier in statements[: statements.index(inner)]:
                        if isinstance(earlier, nodes.IfStmt) and always_leaves(earlier.body[0]):
                            tests = operands(earlier.expr[0], "or")
                            yield from (each for each in tests if not _is_negated(each))

    def is_in_a_handler(self, node: Node) -> bool:
        links = self._links_in_function(node)
        return any(
            isinstance(outer, nodes.TryStmt) and inner in outer.handlers for inner, outer in links
        )

    def expected_errors(self, node: Node) -> set[str]:
        """The exceptions that the code around it names, and so means to be raised.

        `except Exception` is a safety net, and expects nothing. `pytest.raises(Exception)` does.
        """
        found: set[str] = set()
        for statement in self.tries_around(node):
            for caught, handler in zip(statement.types, statement.handlers):
                if not isinstance(handler.body[-1], nodes.RaiseStmt):  # That only rewords it.
                    found |= class_names(caught) - {"Exception", "BaseException"}
        for inner, outer in self._links_in_function(node):
            if isinstance(outer, nodes.WithStmt) and inner is outer.body:
                for manager in outer.expr:
                    found |= _expected_by(manager)
        return found

    def _links_in_function(self, node: Node) -> Iterator[tuple[Node, Node]]:
        for inner, outer in pairwise(self.upwards(node)):
            if isinstance(outer, FuncItem):
                return
            yield inner, outer

    def _is_earlier(self, first: Node, then: Node) -> bool:
        """Whether `first` comes before `then` on a way that goes round no loop."""
        around = {*self.upwards(then)}
        for inner, outer in pairwise(self.upwards(first)):
            if outer in around:
                return _leads_to(inner, outer, then)
        return False

    def _comes_round(self, node: Node) -> bool:
        return any(isinstance(outer, LOOPS) for _, outer in self._links_in_function(node))

    def _may_leave_before(self, statement: Node, block: Node) -> bool:
        if not isinstance(block, nodes.Block):
            return False
        if block not in self._first_exits:
            lines = (each.line for each in within(block) if isinstance(each, nodes.ReturnStmt))
            self._first_exits[block] = min(lines, default=0)
        return 0 < self._first_exits[block] < statement.line


def children(node: Node) -> list[Node]:
    """The statements and expressions directly inside one."""
    found: list[Node] = []
    pending = [getattr(node, name) for name in _parts_of(node)]
    while pending:
        part = pending.pop()
        if isinstance(part, Node):
            found.append(part)
        elif isinstance(part, list | tuple):
            pending += part
    return found[::-1]


def _parts_of(node: Node) -> list[str]:
    kind = type(node)
    if kind not in _parts_by_class:
        _parts_by_class[kind] = [name for name in PARTS if hasattr(kind, name)]
    return _parts_by_class[kind]


def is_conditional(inner: Node, outer: Node) -> bool:
    """Whether `outer` can run without its part `inner`."""
    match outer:
        case nodes.IfStmt() | nodes.ForStmt() | nodes.WhileStmt() | nodes.MatchStmt():
            return isinstance(inner, nodes.Block)
        case nodes.TryStmt():
            return inner in outer.handlers
        case nodes.ConditionalExpr():
            return inner is not outer.cond
        case nodes.OpExpr(op="and" | "or"):
            return inner is outer.right
        case nodes.GeneratorExpr() | nodes.DictionaryComprehension():
            # If the outermost sequence is empty, nothing else of it runs.
            return inner is not outer.sequences[0]
    return isinstance(outer, FuncItem)


def operands(condition: Expression, operator: str) -> list[Expression]:
    """What an `and` or an `or` joins, however many they are."""
    if isinstance(condition, nodes.OpExpr) and condition.op == operator:
        return operands(condition.left, operator) + operands(condition.right, operator)
    return [condition]


def _is_negated(test: Expression) -> TypeGuard[nodes.UnaryExpr]:
    return isinstance(test, nodes.UnaryExpr) and test.op == "not"


def position(node: nodes.Context) -> tuple[int, int]:
    return node.line, node.column


def ends_before(first: nodes.Context, then: nodes.Context) -> bool:
    return (first.end_line or first.line, first.end_column or 0) <= position(then)


def class_names(caught: Expression | None) -> set[str]:
    """The classes that an `except` names. A bare one catches all."""
    if caught is None:
        return {"BaseException"}
    if isinstance(caught, nodes.TupleExpr):
        return {name for each in caught.items for name in class_names(each)}
    if isinstance(caught, nodes.NameExpr | nodes.MemberExpr):
        return {caught.fullname.rpartition(".")[2] or caught.name}
    return set()


def _expected_by(manager: Expression) -> set[str]:
    if not isinstance(manager, nodes.CallExpr) or not class_names(manager.callee) & {*EXPECTING}:
        return set()
    return {name for each in manager.args for name in class_names(each)}


def _leads_to(part: Node, common: Node, then: Node) -> bool:
    """Whether control can go from one part of `common` to another, which holds `then`."""
    is_an_arm = isinstance(common, nodes.IfStmt | nodes.MatchStmt) and isinstance(part, nodes.Block)
    if is_an_arm:
        return False
    # In `x = f(x)` the target stands first, and is set last.
    if isinstance(common, nodes.AssignmentStmt | nodes.OperatorAssignmentStmt):
        return False
    return isinstance(common, COMPREHENSIONS) or position(part) < position(then)
