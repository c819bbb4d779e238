"""The notes for `lcel check`: what was followed or lost, and where its types go on to."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import lru_cache

from mypy import nodes
from mypy.nodes import CallExpr, Expression
from mypy.server.subexpr import get_subexpressions
from mypy.types import Instance

from lcel.mypy.algebra.shapes import ANY, Both, Row, RowOrValue, Shape
from lcel.mypy.pipelines.graph.state import State
from lcel.mypy.pipelines.routing import TYPE_TESTS
from lcel.mypy.pipelines.summary import Summary
from lcel.mypy.pipelines.wording import describe, label, listing
from lcel.mypy.survey import Subject
from lcel.mypy.syntax.bindings import Bindings, handed_on_by
from lcel.mypy.syntax.builders import Builder
from lcel.mypy.syntax.calls import library_call
from lcel.mypy.syntax.checker import Checker


def pipeline(checker: Checker, expr: Expression, summarise: Callable[[], Summary]) -> None:
    call = library_call(checker, expr) if checker.is_surveying(expr) else None
    is_only_wrapped = call and call.receiver and call.name not in (".pipe", ".assign", ".pick")
    if checker.is_surveying(expr) and not is_only_wrapped:
        steps = [expr.right] if isinstance(expr, nodes.OpExpr) else getattr(expr, "args", [])
        parts = (part for step in steps for part in get_subexpressions(step))
        bodies = (each.expr() for each in parts if isinstance(each, nodes.LambdaExpr))
        places(checker, expr, (part for body in bodies for part in get_subexpressions(body)))
        summary = summarise()
        takes = describe(checker, _merged(summary.needs))
        text = summary.lost or f"takes {takes}, gives {describe(checker, summary.output)}"
        checker.note(Subject(checker.place(expr), "pipeline", bool(summary.lost), text))


def lost_pipeline(checker: Checker, expr: Expression, unknown: Expression) -> None:
    text = f"the type of {label(unknown)} is not known: declare it as Runnable[X, Y]"
    checker.note(Subject(checker.place(expr), "pipeline", True, text))


def graph(checker: Checker, expr: CallExpr, held: Instance) -> None:
    if not checker.is_surveying(expr):
        return
    state = State(builder := Builder(checker, expr), held.copy_modified(args=[ANY]))
    if state.own_keys is None:
        lost = "the keys of its state are not known: declare them in a TypedDict, and name it here"
    elif obstacle := builder.obstacle():
        lost = (
            f"line {obstacle.line} may give it nodes of unknown names, so its edges are unchecked: "
            "add them under literal names, and compile or return it where it is made"
        )
    else:
        takes, names = listing(state.own_keys or ["none"]), listing(builder.names() or ["none"])
        checker.note(
            Subject(
                checker.place(expr), "graph", False, f"its state has {takes}, and it runs {names}"
            )
        )
        return
    checker.note(Subject(checker.place(expr), "graph", True, lost))


def _merged(needs: tuple[Shape, ...]) -> Shape:
    rows = [each.row if isinstance(each, RowOrValue) else each for each in needs]
    fields = {
        key: need
        for row in rows
        if isinstance(row, Row)
        for key, need in row.fields.items()
        if key not in row.optional
    }
    others = [each for each in rows if not isinstance(each, Row)]
    return Both((*[Row(fields)] * bool(fields), *others)) if fields or others else ANY


def places(checker: Checker, hooked: Expression, exprs: Iterable[Expression]) -> None:
    """Note that what mypy says of these expressions is about a pipeline or a graph."""
    for each in exprs if checker.is_surveying(hooked) else ():
        if not checker.is_ignored(each):
            checker.note(checker.place(each))


def uses(checker: Checker, call: Expression) -> None:
    """`places`, for each expression that the output of a call reaches."""
    if checker.is_surveying(call):
        onward, reached, pending = _onward(checker.bindings), set(), [call]
        while pending:
            if (expr := pending.pop()) not in reached:
                reached.add(expr)
                pending += onward[expr]
        keys = [each.index for each in reached if isinstance(each, nodes.IndexExpr)]
        places(checker, call, [*reached, *keys])


@lru_cache(maxsize=1)
def _onward(bindings: Bindings) -> dict[Expression, list[Expression]]:
    """For each expression, those whose values come from it."""
    found = defaultdict(list)
    calls = (each for each in bindings.expressions if isinstance(each, CallExpr))
    tested = (each.args[:1] for each in calls if getattr(each.callee, "name", "") in TYPE_TESTS)
    doubted = {getattr(each, "node", None) for names in tested for each in names} - {None}
    for expr in bindings.expressions:
        match expr:
            case nodes.NameExpr() if expr.node in doubted:  # The program expects other types too.
                sources = []
            case nodes.NameExpr():
                value = bindings.value(expr)
                sources = [value] if value else [each.value for each in bindings.of(expr)]
            case nodes.MemberExpr():
                sources = [expr.expr]
            case nodes.OpExpr() if expr.op not in ("and", "or"):
                sources = [expr.left, expr.right]
            case CallExpr(callee=nodes.MemberExpr(node=None) as method):
                sources = [method]
            case CallExpr(callee=nodes.RefExpr(fullname=name)) if name.startswith("builtins."):
                sources = expr.args
            case nodes.DictExpr() | nodes.ListExpr():
                sources = []
            case _:
                sources = handed_on_by(expr)
        for source in sources:
            found[source].append(expr)
    return found
