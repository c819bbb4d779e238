"""Lists that are put together piece by piece, and the loops that go through them."""

from collections.abc import Iterator
from typing import NamedTuple

from mypy import nodes
from mypy.nodes import CallExpr, Expression, Var

from lcel.mypy.syntax.bindings import is_none
from lcel.mypy.syntax.sources import Bound, Frame, Sources
from lcel.mypy.syntax.statements import method_name, receiver

#: Past this many rounds of its loops, a call is read once, with their variables unknown.
MOST_ROUNDS = 2000


class Elements(NamedTuple):
    """What a list may hold. With `is_complete` it holds nothing else, and `is_exact` all of it."""

    found: list[Bound]
    is_complete: bool = True
    is_exact: bool = True

    def joined(self, other: "Elements") -> "Elements":
        is_complete = self.is_complete and other.is_complete
        return Elements(self.found + other.found, is_complete, self.is_exact and other.is_exact)


UNKNOWN = Elements([], is_complete=False, is_exact=False)


def elements(sources: Sources, listed: Expression, depth: int = 12) -> Elements:
    """The items of a list, a tuple or a set, with those that are appended to it."""
    match listed:
        case _ if depth == 0:
            return UNKNOWN
        case nodes.ListExpr() | nodes.TupleExpr() | nodes.SetExpr():
            found = Elements([])
            for item in listed.items:
                found = found.joined(_item(sources, item, depth))
            return found
        case nodes.OpExpr(op="+"):
            left = elements(sources, listed.left, depth - 1)
            return left.joined(elements(sources, listed.right, depth - 1))
        case CallExpr(callee=nodes.RefExpr(fullname="builtins.list"), args=[inner]):
            return elements(sources, inner, depth - 1)
        # `None` for a list of tools or of middleware means none.
        case _ if is_none(listed):
            return Elements([])
    alternatives = sources.alternatives(listed)
    found = Elements([], is_exact=len(alternatives) == 1) if alternatives else UNKNOWN
    for value, frame in alternatives:
        with sources.within(frame):
            found = found.joined(elements(sources, value, depth - 1))
    for later in _added_to(sources, listed, depth):
        # An `append` may stand under a condition, so its item is not sure to be there.
        found = found.joined(later._replace(is_exact=False))
    return found


def _item(sources: Sources, item: Expression, depth: int) -> Elements:
    if isinstance(item, nodes.StarExpr):
        return elements(sources, item.expr, depth - 1)
    return Elements([Bound(item, sources.frame)])


def _added_to(sources: Sources, name: Expression, depth: int) -> Iterator[Elements]:
    home = sources.home(name)
    for mention in home.mentions(home.symbol(name)):
        method = home.control.parent(mention)
        call = method and home.control.parent(method)
        if not isinstance(call, CallExpr) or call.callee is not method or not call.args:
            continue
        if method_name(call) in ("append", "insert", "add"):
            yield Elements([Bound(call.args[-1], sources.frame)])
        elif method_name(call) == "extend":
            yield elements(sources, call.args[0], depth - 1)


def rounds(sources: Sources, expr: Expression) -> list[Frame]:
    """A frame for each time that the loops around an expression come to it."""
    frames = [sources.frame]
    for loop in sources.home(expr).control.loops_around(expr):
        inner: list[Frame] = []
        for frame in frames:
            with sources.within(frame):
                inner += _rounds_of(sources, loop) or [frame]
        if len(inner) > MOST_ROUNDS:
            break
        frames = inner
    return frames


def is_unrolled(sources: Sources, loop: nodes.ForStmt) -> bool:
    """Whether `rounds` knows that the loop makes each of its rounds."""
    listed = elements(sources, loop.expr)
    is_a_dict = isinstance(sources.resolve(_table_of(loop.expr)), nodes.DictExpr)
    return is_a_dict or (listed.is_complete and listed.is_exact)


def _rounds_of(sources: Sources, loop: nodes.ForStmt) -> list[Frame]:
    entries = sources.entries(_table_of(loop.expr))
    if entries is not None:
        items = [_taken_from(loop.expr, key, value) for key, value in entries]
        return [{**sources.frame, **_unpacked(sources, loop.index, each)} for each in items]
    listed = elements(sources, loop.expr)
    if not listed.is_complete:
        return []
    return [{**frame, **_unpacked(sources, loop.index, item)} for item, frame in listed.found]


def _taken_from(looped: Expression, key: Expression, value: Expression) -> Expression:
    """What a loop gets of one entry of a dict."""
    if method_name(looped) == "items":
        return nodes.TupleExpr([key, value])
    return value if method_name(looped) == "values" else key


def _table_of(looped: Expression) -> Expression:
    return receiver(looped) if method_name(looped) in ("items", "keys", "values") else looped


def _unpacked(sources: Sources, target: Expression, value: Expression) -> Frame:
    if isinstance(target, nodes.NameExpr) and isinstance(target.node, Var):
        return {target.node: value}
    parts = sources.resolve(value)
    found: dict[Var, Expression] = {}
    if isinstance(target, nodes.TupleExpr) and isinstance(parts, nodes.TupleExpr | nodes.ListExpr):
        for inner, part in zip(target.items, parts.items):
            found |= _unpacked(sources, inner, part)
    return found
