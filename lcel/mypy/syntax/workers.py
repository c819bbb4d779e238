"""Calls that are handed to a worker thread: `asyncio.to_thread(graph.invoke, state)`."""

from mypy import nodes
from mypy.nodes import CallExpr, Expression, LambdaExpr, MypyFile
from mypy.server.subexpr import get_subexpressions

from lcel.mypy.algebra.names import RUNNING, THREADS

#: Which argument is the function to run.
FUNCTION_AT = {"to_thread": 0, "run_in_threadpool": 0, "run_in_executor": 1}


def spell_out(module: MypyFile) -> None:
    """Make each one `to_thread(lambda: graph.invoke(state))`, in which every rule sees a call."""
    for call in get_subexpressions(module):
        at = _function_at(call)
        if at is None or not isinstance(call, CallExpr):
            continue
        method = call.args[at]
        if isinstance(method, nodes.MemberExpr) and method.name in (*RUNNING, *THREADS):
            _put_in_a_lambda(call, at)


def run_by_a_worker(call: Expression) -> Expression | None:
    """The `work` of `to_thread(lambda: work)`."""
    at = _function_at(call)
    if at is None or not isinstance(call, CallExpr):
        return None
    function = call.args[at]
    return function.expr() if isinstance(function, LambdaExpr) else None


def _function_at(call: Expression) -> int | None:
    if not isinstance(call, CallExpr):
        return None
    at = FUNCTION_AT.get(getattr(call.callee, "name", ""))
    return at if at is not None and at < len(call.args) else None


def _put_in_a_lambda(call: CallExpr, at: int) -> None:
    rest = slice(at + 1, None)
    work = CallExpr(call.args[at], call.args[rest], call.arg_kinds[rest], call.arg_names[rest])
    statement = nodes.ReturnStmt(work)
    function = LambdaExpr([], nodes.Block([statement]))
    for node in (work, statement, function.body, function):
        node.set_line(call)
    call.args[at:] = [function]
    del call.arg_kinds[rest], call.arg_names[rest]
