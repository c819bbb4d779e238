"""A broad `except` catches the pause that `interrupt` raises, so the graph goes on.

Let `GraphBubbleUp` through first, or catch only the errors that you mean.

Bad:

    from typing import TypedDict

    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.graph import START, StateGraph
    from langgraph.types import interrupt

    class State(TypedDict):
        answer: str

    def confirm(state):
        try:
            return {"answer": interrupt("Refund?")}
        except Exception:
            return {"answer": "failed"}

    graph = StateGraph(State).add_node(confirm).add_edge(START, "confirm").compile(InMemorySaver())
    assert "__interrupt__" in graph.invoke({"answer": ""}, {"configurable": {"thread_id": "1"}})

Good:

    from typing import TypedDict

    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.graph import START, StateGraph
    from langgraph.types import interrupt

    class State(TypedDict):
        answer: str

    def confirm(state):
        try:
            return {"answer": interrupt("Refund?")}
        except ValueError:
            return {"answer": "failed"}

    graph = StateGraph(State).add_node(confirm).add_edge(START, "confirm").compile(InMemorySaver())
    assert "__interrupt__" in graph.invoke({"answer": ""}, {"configurable": {"thread_id": "1"}})
"""

from collections.abc import Iterator

from mypy import nodes

from lcel.mypy.facts.records import Problem
from lcel.mypy.syntax.bindings import Bindings
from lcel.mypy.syntax.calls import call_of, callee_name
from lcel.mypy.syntax.control import class_names
from lcel.mypy.syntax.statements import within
from lcel.mypy.values.trace import Trace

PAUSES = {"GraphBubbleUp", "GraphInterrupt"}


def check_code(trace: Trace, node: nodes.Node) -> Iterator[Problem]:
    if not isinstance(node, nodes.CallExpr) or not call_of(node, "interrupt"):
        return
    # lcel's pause is no `Exception`, so only a bare `except` catches it.
    is_lcels = callee_name(node).startswith("lcel.")
    broad = {"BaseException"} if is_lcels else {"BaseException", "Exception"}
    for handler in _swallowing(trace.sources.home(node), node, broad, depth=2):
        remedy = "catch only the errors that you mean, or raise it again"
        message = f"this catches the pause of the interrupt on line {node.line}; {remedy}"
        yield Problem(handler, message)


def _swallowing(
    home: Bindings, call: nodes.CallExpr, broad: set[str], depth: int
) -> Iterator[nodes.Context]:
    """The handlers that end a pause, around a call or around the calls of its function."""
    for statement in home.control.tries_around(call):
        for caught, handler in zip(statement.types, statement.handlers):
            names = class_names(caught)
            # The first handler that fits decides, and this one lets the pause go on.
            if names & PAUSES or (names & broad and _raises(handler)):
                break
            if names & broad:
                yield caught or call
                return
    function = home.control.function_around(call)
    if depth and isinstance(function, nodes.FuncDef):
        for outer in home.calls_of(function):
            yield from _swallowing(home, outer, broad, depth - 1)


def _raises(handler: nodes.Block) -> bool:
    return any(isinstance(each, nodes.RaiseStmt) for each in within(handler))
