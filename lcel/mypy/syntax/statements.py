"""Going through statements. A plugin cannot subclass the visitors of a compiled mypy."""

from collections.abc import Iterator
from typing import TypeGuard, TypeVar

from mypy import nodes
from mypy.nodes import Expression, Statement
from mypy.server.subexpr import get_subexpressions

BLOCKS = ("body", "else_body", "handlers", "finally_body", "bodies")
CHILDREN = ("defs", "items", "impl", "func", *BLOCKS)
DEFINITIONS = (nodes.FuncDef, nodes.Decorator, nodes.OverloadedFuncDef, nodes.ClassDef)

Defined = TypeVar("Defined")


def within(node: object, *, nested: bool = False) -> Iterator[Statement]:
    """The statements in a body, outermost first. With `nested`, those of its definitions too."""
    for child in _parts_of(node):
        if isinstance(child, Statement):
            yield child
        if isinstance(child, list | Statement) and (nested or not isinstance(child, DEFINITIONS)):
            yield from within(child, nested=nested)


def _parts_of(node: object) -> list[object]:
    if isinstance(node, list):
        return node
    return [getattr(node, name, None) for name in CHILDREN]


def blocks(module: nodes.MypyFile) -> list[list[Statement]]:
    inner = (each.body for each in within(module, nested=True) if isinstance(each, nodes.Block))
    return [module.defs, *inner]


def evaluated_by(statement: Statement) -> list[Expression]:
    """The value or the condition of a statement, without the blocks under it."""
    value = getattr(statement, "rvalue", None) or getattr(statement, "expr", None)
    if isinstance(value, list):  # An `if` or a `with` has several.
        return value
    return [value] if value else []


def assignments(node: nodes.Node) -> Iterator[tuple[Expression, Expression, bool]]:
    """Each target that a node sets, the source of its value, and whether it gets all of that."""
    pairs: list[tuple[Expression | None, Expression]] = []
    match node:
        case nodes.AssignmentStmt() if not isinstance(node.rvalue, nodes.TempNode):
            pairs = [(target, node.rvalue) for target in node.lvalues]
        case nodes.OperatorAssignmentStmt():
            pairs = [(node.lvalue, node.rvalue)]
        case nodes.ForStmt():
            pairs = [(node.index, node.expr)]
        case nodes.WithStmt():
            pairs = [*zip(node.target, node.expr)]
        case nodes.DelStmt():
            pairs = [(node.expr, node.expr)]
        case nodes.MatchStmt():
            names = (each for pattern in node.patterns for each in get_subexpressions(pattern))
            pairs = [(each, node.subject) for each in names if isinstance(each, nodes.NameExpr)]
        case nodes.AssignmentExpr():
            pairs = [(node.target, node.value)]
        case nodes.GeneratorExpr() | nodes.DictionaryComprehension():
            pairs = [*zip(node.indices, node.sequences)]
    for written, value in pairs:
        for target in _unpacked(written):
            yield target, value, target is written and isinstance(node, nodes.AssignmentStmt)


def _unpacked(target: Expression | None) -> list[Expression]:
    match target:
        case nodes.TupleExpr() | nodes.ListExpr():
            return [each for item in target.items for each in _unpacked(item)]
        case nodes.StarExpr():
            return _unpacked(target.expr)
    return [target] if target else []


def returned_by(function: nodes.FuncItem) -> list[Expression | None]:
    """The value of each `return` in a function, and None if it may run to its end."""
    found = [each.expr for each in within(function.body) if isinstance(each, nodes.ReturnStmt)]
    return found if always_leaves(function.body) else [*found, None]


def only_raises(function: nodes.FuncItem) -> bool:
    """Whether it never comes back, as a method that a subclass is meant to override."""
    return not returned_by(function)


def without_decorators(node: Defined) -> Defined | nodes.FuncDef:
    """mypy keeps a decorated function inside a `Decorator`. Anything else comes back as it is."""
    return node.func if isinstance(node, nodes.Decorator) else node


def always_leaves(block: nodes.Block | None) -> bool:
    """Whether control never runs off the end of a block."""
    match block and block.body[-1:]:
        case [nodes.IfStmt() as last]:
            return all(map(always_leaves, [*last.body, last.else_body]))
        case [nodes.TryStmt() as last]:
            return all(map(always_leaves, [last.else_body or last.body, *last.handlers]))
        case [nodes.WithStmt() as last]:
            return always_leaves(last.body)
        case [nodes.WhileStmt(expr=nodes.NameExpr(name="True")) as last]:
            return not any(isinstance(each, nodes.BreakStmt) for each in within(last))
        case [last]:
            return isinstance(last, nodes.ReturnStmt | nodes.RaiseStmt)
    return False


def unconditional(expr: Expression) -> list[Expression]:
    """The parts of an expression that are evaluated whichever way its conditions go."""
    parts = get_subexpressions(expr)
    guarded = {each for part in parts for each in _guarded(part)}
    return [each for each in parts if each not in guarded]


def _guarded(expr: Expression) -> list[Expression]:
    match expr:
        case nodes.ConditionalExpr():
            return get_subexpressions(expr.if_expr) + get_subexpressions(expr.else_expr)
        case nodes.OpExpr(op="and" | "or"):
            return get_subexpressions(expr.right)
        case nodes.GeneratorExpr() | nodes.DictionaryComprehension():
            outermost = get_subexpressions(expr.sequences[0])
            return [each for each in get_subexpressions(expr) if each not in outermost]
        case nodes.LambdaExpr():
            return get_subexpressions(expr)
    return []


def is_postponed(module: nodes.MypyFile) -> bool:
    """Whether its annotations stay text at run time."""
    imports = (each for each in module.defs if isinstance(each, nodes.ImportFrom))
    return any(each.id == "__future__" and ("annotations", None) in each.names for each in imports)


def is_pipe(expr: Expression) -> bool:
    return isinstance(expr, nodes.OpExpr) and expr.op == "|"


def is_f_string(expr: Expression) -> bool:
    """mypy reads one as a `join` or a `format` of a literal text."""
    return method_name(expr) in ("format", "join") and isinstance(receiver(expr), nodes.StrExpr)


def method_name(expr: Expression) -> str | None:
    """`name`, in `receiver.name(...)`."""
    callee = expr.callee if isinstance(expr, nodes.CallExpr) else None
    return callee.name if isinstance(callee, nodes.MemberExpr) else None


def item_read(node: object) -> tuple[Expression, str] | None:
    """The owner and the key, in `owner["key"]` or `owner.get("key")`."""
    match node:
        case nodes.IndexExpr(base=owner, index=nodes.StrExpr(value=key)):
            return owner, key
        case nodes.CallExpr(args=[nodes.StrExpr(value=key), *_]) if method_name(node) == "get":
            return receiver(node), key
    return None


def is_an_invoke(node: nodes.Node) -> TypeGuard[nodes.CallExpr]:
    return isinstance(node, nodes.CallExpr) and method_name(node) in ("invoke", "ainvoke")


def receiver(call: Expression) -> Expression:
    assert isinstance(call, nodes.CallExpr) and isinstance(call.callee, nodes.MemberExpr)
    return call.callee.expr
