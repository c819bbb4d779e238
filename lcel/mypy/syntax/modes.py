"""`for mode, chunk in stream`, after which no type checker narrows the chunk by its mode."""

from itertools import pairwise

from mypy.nodes import (
    ComparisonExpr,
    Expression,
    ForStmt,
    IfStmt,
    MatchStmt,
    NameExpr,
    Node,
    SymbolNode,
    TupleExpr,
)
from mypy.patterns import ValuePattern

from lcel.mypy.syntax.bindings import Bindings


def stream_and_mode(home: Bindings, chunk: NameExpr) -> tuple[Expression, Expression] | None:
    """What the loop that sets a name reads, and what its mode is known to equal at this mention."""
    for loop in home.control.loops_around(chunk):
        match loop:
            case ForStmt(index=TupleExpr(items=[*_, NameExpr() as mode, NameExpr() as target])):
                if target.node is not chunk.node or _is_set_in(home, loop, {mode.node, chunk.node}):
                    continue
                for inner, outer in pairwise(home.control.upwards(chunk)):
                    if outer is loop:
                        break
                    if equal := _equal_in(inner, outer, mode):
                        return loop.expr, equal
    return None


def _is_set_in(home: Bindings, loop: ForStmt, names: set[SymbolNode | None]) -> bool:
    targets = (each.target for each in home.all if each.target.node in names)
    return any(home.control.is_inside(each, loop.body) for each in targets)


def _equal_in(arm: Node, choice: Node, mode: NameExpr) -> Expression | None:
    match choice:
        case IfStmt(expr=[ComparisonExpr(operators=["=="], operands=[NameExpr() as name, equal])]):
            if name.node is mode.node and arm in choice.body:
                return equal
        case MatchStmt(subject=NameExpr() as name) if name.node is mode.node:
            for pattern, body in zip(choice.patterns, choice.bodies):
                if body is arm and isinstance(pattern, ValuePattern):
                    return pattern.expr
    return None
