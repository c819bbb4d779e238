"""A function is made a tool, and has no docstring to tell the model what it is for.

Bad:

    from langchain_core.tools import tool

    @tool
    def price(symbol: str) -> str:
        return "10"

Good:

    from langchain_core.tools import tool

    @tool
    def price(symbol: str) -> str:
        "Give the price of a share."
        return "10"
"""

from collections.abc import Iterator

from mypy import nodes

from lcel.mypy.algebra.names import library_name
from lcel.mypy.facts.records import Problem
from lcel.mypy.syntax.redefinitions import plain
from lcel.mypy.values.trace import Trace

RAISES = ("ValueError",)


def check_code(trace: Trace, node: nodes.Node) -> Iterator[Problem]:
    if not isinstance(node, nodes.Decorator) or len(node.original_decorators) != 1:
        return
    (decorator,) = node.original_decorators
    if isinstance(decorator, nodes.CallExpr) and not any(decorator.arg_names):
        decorator = decorator.callee  # A keyword may bring a description.
    if library_name(getattr(decorator, "fullname", "")) != "tool":
        return
    match node.func.body.body:
        case [] | [nodes.ExpressionStmt(expr=nodes.StrExpr()), *_]:
            return
    yield Problem(node.func, f'the tool "{plain(node.name)}" needs a docstring')
