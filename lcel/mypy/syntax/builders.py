"""What a module's syntax says of a state graph: its nodes, its edges and its reducers."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from mypy import nodes
from mypy.nodes import CallExpr, Expression
from mypy.types import Type, UnboundType

from lcel.mypy.algebra.names import BUILDING
from lcel.mypy.syntax import literals
from lcel.mypy.syntax.bindings import Bindings, is_none
from lcel.mypy.syntax.calls import Call, call_of
from lcel.mypy.syntax.checker import Checker
from lcel.mypy.syntax.sources import Sources
from lcel.mypy.syntax.statements import blocks, evaluated_by, method_name, receiver, returned_by


class Node(NamedTuple):
    """A node that `call` adds. In a loop or a helper, it may have several `names`."""

    names: list[str]
    action: Expression | None
    call: Call

    @property
    def name(self) -> str | None:
        return None if self.names[1:] or literals.GAP in self.names[0] else self.names[0]


class Builder:
    """All that a module does with the graph that `expr` belongs to."""

    def __init__(self, checker: Checker, expr: Expression) -> None:
        self.checker, self.home = checker, checker.sources.home(expr)
        self._uses = _uses(self.home)
        self._origin, *others = self._uses.origins(expr) or [expr]
        self.calls = [] if others else self._uses.calls.get(self._origin, [])
        #: The call of `StateGraph`, if there is only one that it may be.
        self.made = None if others else call_of(self._origin, "StateGraph")
        self.nodes = [node for call in self.calls for node in nodes_of(checker, call)]

    def obstacle(self) -> Expression | None:
        """The place where the graph may get nodes that cannot be seen from here."""
        computed = (node.call.expr for node in self.nodes if literals.GAP in node.names)
        if not self.made or self._origin not in self._uses.finished:
            return self._origin
        return self._uses.escaped.get(self._origin) or next(computed, None)

    def names(self) -> list[str] | None:
        """Those of all its nodes, with gaps, or `None` if there may be others."""
        return None if self.obstacle() else [name for node in self.nodes for name in node.names]

    def lacks(self, name: str) -> bool:
        """Whether it is sure to have no node of this name."""
        patterns = (
            ".*".join(map(re.escape, each.split(literals.GAP))) for each in self.names() or ()
        )
        return bool(self.names()) and not any(re.fullmatch(each, name) for each in patterns)

    def steps_in(self, call: Call) -> list[Expression]:
        """The nodes' functions, or the router, that a call adds."""
        if "conditional" in call.name:
            return [
                *filter(None, [call.argument("path", int(call.name == "add_conditional_edges"))])
            ]
        return [node.action for node in nodes_of(self.checker, call) if node.action]

    def steps(self) -> list[Expression]:
        return [step for call in self.calls for step in self.steps_in(call)]

    def routers(self) -> list[Expression]:
        routing = (call for call in self.calls if "conditional" in call.name)
        return [step for call in routing for step in self.steps_in(call)]

    def action(self, name: str | None) -> Expression | None:
        """What a node runs, unless that depends on a condition."""
        found = [node.action for node in self.nodes if name and node.name == name]
        return found[0] if len(found) == 1 else None

    def sends(self) -> list[str | None]:
        """The node of each `Send` in the modules where the graph and its functions are written."""
        sources = self.checker.sources
        functions = filter(None, map(sources.function, self.steps()))
        modules = {self.home, *(sources.home_of(each) for each in functions)}
        found = (call_of(expr, "Send") for module in modules for expr in module.expressions)
        return [literals.text(self.checker, each.argument("node", 0)) for each in found if each]

    def is_sure(self, call: Call) -> bool:
        """Whether the call is made whenever the graph is."""
        return self._uses.blocks.get(call.expr) is self._uses.blocks.get(self._origin, ())

    def edges(self) -> Iterator[tuple[str, str, Call]]:
        """The plain edges that the graph is sure to have."""
        for call in filter(self.is_sure, self.calls):
            ends = [literals.text(self.checker, each) for each in call.expr.args]
            if call.name == "add_sequence":
                ends = [node.name for node in nodes_of(self.checker, call)]
            elif call.name == "set_entry_point":
                ends = ["__start__", *ends]
            elif call.name != "add_edge" or len(call.positional) != 2:
                continue
            yield from ((a, b, call) for a, b in pairwise(ends) if a and b)


def nodes_of(checker: Checker, call: Call) -> Iterator[Node]:
    pairs: list[tuple[Expression | None, Expression | None]] = []
    if call.name == "add_node":
        pairs = [(call.argument("node", 0), call.argument("action", 1))]
    elif call.name == "add_sequence":
        for entry in literals.items(checker, call.argument("nodes", 0)) or [nodes.EllipsisExpr()]:
            first, second, *_ = *(literals.items(checker, entry) or [entry]), None
            pairs.append((first, second))
    for named, action in pairs:
        if action is not None:
            yield Node(literals.possible_texts(checker, named), action, call)
        else:
            function = named and checker.sources.home(named).symbol(named)
            name = function.name if isinstance(function, nodes.FuncDef) else literals.GAP
            yield Node([name], named, call)


class _Uses:
    """The graphs of a module. Each goes by the call that made it, or else by its variable."""

    def __init__(self, bindings: Bindings) -> None:
        self._bindings = bindings
        self._variables: dict[object, Expression] = {}
        self.calls: dict[Expression, list[Call]] = defaultdict(list)
        self.escaped: dict[Expression, Expression] = {}
        self.finished = {origin for each in bindings.returned for origin in self.origins(each)}
        self.blocks: dict[Expression, object] = {}
        for block in blocks(bindings.module):
            for expr in (each for statement in block for each in evaluated_by(statement)):
                self.blocks |= dict.fromkeys(_links(expr), block)
        for expr in bindings.expressions:
            self._read(expr)
        for calls in self.calls.values():
            calls.sort(key=lambda call: (call.expr.end_line, call.expr.end_column))

    def _read(self, expr: Expression) -> None:
        name = method_name(expr)
        if name == "compile":
            self.finished.update(self.origins(receiver(expr)))
        elif name in BUILDING and isinstance(expr, CallExpr):
            origins = self.origins(expr)
            for origin in origins:
                self.calls[origin].append(Call(expr, name))
                if origins[1:]:
                    self.escaped[origin] = expr
        for part in _given_away(expr):
            if isinstance(part, nodes.RefExpr | CallExpr):
                self.escaped |= dict.fromkeys(self.origins(part), expr)

    def origins(self, expr: Expression) -> list[Expression]:
        """Where a builder may come from."""
        bindings, found, seen, pending = self._bindings, [], set(), [expr]
        while pending:
            if (expr := pending.pop()) in seen or is_none(expr):
                continue
            seen.add(expr)
            called = bindings.symbol(expr.callee) if isinstance(expr, CallExpr) else None
            called = called.func if isinstance(called, nodes.Decorator) else called
            if method_name(expr) in BUILDING:
                pending.append(receiver(expr))
            elif value := bindings.value(expr):
                pending.append(value)
            elif (assigned := bindings.of(expr)) and assigned[0].block:
                pending += [each.value for each in assigned if method_name(each.value) != "compile"]
            elif made := [each for each in bindings.functions if called and _is_same(each, called)]:
                pending += filter(None, returned_by(made[0]))
            else:
                found.append(self._variables.setdefault(bindings.symbol(expr) or expr, expr))
        return [*dict.fromkeys(found)]


_uses = lru_cache(maxsize=8)(_Uses)


def _is_same(function: nodes.FuncDef, called: nodes.SymbolNode) -> bool:
    return function is called or ("." in called.fullname and function.fullname == called.fullname)


def _links(expr: Expression) -> Iterator[Expression]:
    """Each call in `graph.add_node(...).add_edge(...)`, and `graph`."""
    yield expr
    if method_name(expr):
        yield from _links(receiver(expr))


def _given_away(expr: Expression) -> list[Expression]:
    match expr:
        case CallExpr():
            return expr.args
        case nodes.ListExpr() | nodes.TupleExpr():
            return expr.items
        case nodes.DictExpr():
            return [value for _, value in expr.items]
        case nodes.ConditionalExpr():
            return [expr.if_expr, expr.else_expr]
    return []


def reducers(sources: Sources, state: nodes.TypeInfo, key: str) -> list[str]:
    """The name of the reducer that a class or a base of it gives a key, or "" for none.

    mypy drops `Annotated`, so this can be known only where the source is at hand.
    """
    home = sources.module(state.module_name)
    for definition in home.classes if home else ():
        if home and definition.info is state:
            for field in definition.defs.body:
                if (
                    isinstance(field, nodes.AssignmentStmt)
                    and getattr(field.lvalues[0], "name", "") == key
                ):
                    return [_reducer(field.unanalyzed_type, home.module)]
            bases = (getattr(each, "node", None) for each in definition.base_type_exprs)
            return [
                name
                for base in bases
                if isinstance(base, nodes.TypeInfo)
                for name in reducers(sources, base, key)
            ]
    return []


def _reducer(written: Type | None, module: nodes.MypyFile) -> str:
    if not isinstance(written, UnboundType):
        return ""
    if written.name.endswith("Annotated") and written.args:
        return str(getattr(written.args[-1], "name", "?")).rpartition(".")[2]
    if written.name.endswith(("Required", "ReadOnly")) and written.args:
        return _reducer(written.args[0], module)
    symbol = module.names.get(written.name.partition(".")[0])
    node = symbol and symbol.node
    may_be_an_alias = isinstance(node, nodes.TypeAlias | nodes.Var | nodes.MypyFile)
    return "?" if node and may_be_an_alias and not node.fullname.startswith("typing") else ""
