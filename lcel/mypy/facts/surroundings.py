"""What the modules around a graph show of the way in which it is used."""

from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from mypy import nodes

from lcel.mypy.syntax.bindings import Bindings
from lcel.mypy.syntax.statements import method_name

#: With one of these, a program stops its graph from outside, or means to run into the limit.
BRAKES = {"GraphRecursionError", "interrupt_after", "interrupt_before", "islice"}
STREAMS = ("stream", "astream", "astream_events")


class Surroundings(NamedTuple):
    #: By the function that they are looked for in.
    keys_read_in: Mapping[nodes.FuncItem | None, set[str]]
    keys_read: frozenset[str]
    keys_given: frozenset[str]
    has_brakes: bool


@lru_cache(maxsize=64)
def surroundings(home: Bindings) -> Surroundings:
    read: dict[nodes.FuncItem | None, set[str]] = defaultdict(set)
    given: set[str] = set()
    for expr in home.expressions:
        if isinstance(expr, nodes.StrExpr) and _is_looked_for(home, expr):
            read[home.control.function_around(expr)].add(expr.value)
        elif isinstance(expr, nodes.StrExpr):
            given.add(expr.value)
        elif isinstance(expr, nodes.CallExpr):
            given.update(filter(None, expr.arg_names))
    names = {getattr(each, "name", "") for each in home.expressions}
    has_brakes = bool(BRAKES & (names | given)) or _leaves_a_stream(home)
    anywhere = frozenset[str]().union(*read.values())
    return Surroundings(read, anywhere, frozenset(given), has_brakes)


def keys_read_beside(home: Bindings, call: nodes.CallExpr) -> frozenset[str]:
    """The keys that are looked for in the function around a call."""
    return frozenset(surroundings(home).keys_read_in[home.control.function_around(call)])


def _is_looked_for(home: Bindings, text: nodes.StrExpr) -> bool:
    """Whether it is the key in `x[key]`, `x.get(key)` or `key in x`, or is compared."""
    around = home.control.parent(text)
    if isinstance(around, nodes.IndexExpr):
        statement = home.control.parent(around)
        return around not in getattr(statement, "lvalues", ())
    if isinstance(around, nodes.CallExpr):
        return method_name(around) in ("get", "pop") and around.args[0] is text
    return any(isinstance(each, nodes.ComparisonExpr) for each in home.control.upwards(text))


def _leaves_a_stream(home: Bindings) -> bool:
    """Whether the module may read only the start of a stream."""
    for call in home.calls:
        if method_name(call) not in STREAMS:
            continue
        loop = home.control.parent(call)
        if not isinstance(loop, nodes.ForStmt):
            if _is_drained(loop):
                continue
            return True
        for statement in home.statements:
            is_an_exit = isinstance(statement, nodes.BreakStmt | nodes.ReturnStmt | nodes.RaiseStmt)
            if is_an_exit and home.control.is_inside(statement, loop.body):
                return True
    return False


def _is_drained(around: nodes.Node | None) -> bool:
    is_listed = isinstance(around, nodes.CallExpr) and getattr(around.callee, "name", "") == "list"
    return is_listed or isinstance(around, nodes.GeneratorExpr)
