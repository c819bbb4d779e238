"""Which graph an expression is, or is the builder of."""

from typing import NamedTuple

from mypy.nodes import CallExpr, Expression

from lcel.mypy.algebra.names import (
    BUILDING,
    library_instance,
)
from lcel.mypy.facts.graphs import Readers, compilation
from lcel.mypy.facts.records import (
    Compilation,
)
from lcel.mypy.syntax.bindings import is_none
from lcel.mypy.syntax.calls import Call, agent_call, call_of
from lcel.mypy.syntax.sources import Bound
from lcel.mypy.syntax.statements import method_name, receiver


class Compiled(NamedTuple):
    """A compiled graph, by the expression that its builder comes from."""

    origin: Expression
    compilation: Compilation | None
    is_configured: bool = False


def compiled(readers: Readers, expr: Expression) -> Compiled | None:
    """The compiled graph that an expression is sure to be."""
    values = [each for each in readers.checker.sources.follow(expr) if not is_none(each.expr)]
    # After `graph = graph.compile()`, an attribute may seem to be either.
    values = [each for each in values if not call_of(each.expr, "StateGraph")]
    found = [_compiled_by(readers, expr, each) for each in values]
    if not found or not all(found):
        return None
    return _agreed([*filter(None, found)])


def _compiled_by(readers: Readers, expr: Expression, bound: Bound) -> Compiled | None:
    """The graph that `expr` is when it has this value."""
    value = bound.expr
    with readers.checker.sources.within(bound.frame):
        if made := agent_call(value):
            return Compiled(value, compilation(readers, made, position=None))
        if method_name(value) in ("with_config", "with_retry"):
            inner = compiled(readers, receiver(value))
            return inner and inner._replace(is_configured=True)
        if isinstance(value, CallExpr) and method_name(value) == "compile":
            origin = origin_of(readers, receiver(value))
            compiling = compilation(readers, Call(value, "compile"))
            return Compiled(origin, compiling) if origin else None
    held = library_instance(readers.checker.known_type(expr), "CompiledStateGraph")
    # Without the builder, the graph's other schemas are not known.
    return Compiled(expr, None) if held and held.args[:1] == held.args[2:3] else None


def _agreed(found: list[Compiled]) -> Compiled | None:
    """A factory often compiles one builder in two ways, with a checkpointer and without."""
    first = found[0]
    if any(each.origin is not first.origin for each in found):
        return None  # Of several graphs, it is not known which one's keys hold.
    ways = [each.compilation for each in found if each.compilation]
    if len({each.where for each in ways}) > 1:
        is_saved = {each.has_checkpointer for each in ways}
        has_checkpointer = is_saved.pop() if len(is_saved) == 1 else None
        first = first._replace(compilation=Compilation(ways[0].where, has_checkpointer))
    return first._replace(is_configured=any(each.is_configured for each in found))


def origin_of(readers: Readers, builder: Expression, depth: int = 500) -> Expression | None:
    """The call of `StateGraph` that a builder comes from, or else a name that is one."""
    sources = readers.checker.sources
    while method_name(builder) in BUILDING:
        builder = receiver(builder)
    found = set()
    for value, frame in sources.follow(builder):
        with sources.within(frame):
            if method_name(value) in BUILDING and depth:
                found.add(origin_of(readers, value, 0))
            elif not is_none(value) and method_name(value) != "compile":
                found.add(value)
    only = found.pop() if len(found) == 1 else None
    if only and call_of(only, "StateGraph"):
        return only
    if not library_instance(readers.checker.known_type(only or builder), "StateGraph"):
        return None
    home = sources.home(only or builder)
    # A parameter's first mention stands for all, so that they share one graph.
    return next(iter(home.mentions(home.symbol(only or builder))), only or builder)
