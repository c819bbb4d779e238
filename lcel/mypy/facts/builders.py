"""Where a `StateGraph` goes once it is made, and each call that adds to it on the way."""

from collections.abc import Iterable
from typing import NamedTuple

from mypy import nodes
from mypy.nodes import CallExpr, Expression, FuncDef, MemberExpr, NameExpr

from lcel.mypy.algebra.names import BUILDING
from lcel.mypy.syntax.bindings import MUTATORS, may_change_arguments
from lcel.mypy.syntax.calls import Call
from lcel.mypy.syntax.collections import is_unrolled, rounds
from lcel.mypy.syntax.control import position
from lcel.mypy.syntax.sources import Frame, Sources
from lcel.mypy.syntax.statements import method_name, only_raises, receiver

#: How many helpers deep the arguments of a call are looked for.
DEEPEST = 3
#: Where a builder keeps what it is given, and the methods that change those.
TABLES = ("nodes", "edges", "branches", "waiting_edges")
EDITING = {*MUTATORS, "add", "discard"}


class Addition(NamedTuple):
    """A call that adds to a graph, on one occasion: in a loop or a helper, it has several."""

    call: Call
    frame: Frame
    is_sure: bool


class Builder:
    """All that is done with the builder that each of the `starts` stands for."""

    def __init__(self, sources: Sources, origin: Expression, starts: Iterable[Expression]) -> None:
        self._sources = sources
        self._origin = origin
        self._seen: set[tuple[Expression, int]] = set()
        self._frames: list[Frame] = []  # They are kept for their ids.
        self.additions: list[Addition] = []
        self.compiles: list[CallExpr] = []
        #: Where it is handed to code that cannot be seen.
        self.escape: Expression | None = None
        self.is_returned: bool = False
        self._is_edited = False
        for start in starts:
            self._goes_on(start, {}, is_sure=True)
        if self._is_edited:  # Anything may have been taken out again.
            self.additions = [each._replace(is_sure=False) for each in self.additions]
        # In a chain of calls all start at one place, so their ends give their order.
        self.additions.sort(key=lambda each: _end(each.call.expr))

    def late_additions(self) -> list[CallExpr]:
        """The calls that follow the only `compile`, in the same block."""
        if len(self.compiles) != 1 or self.escape or self.is_returned:
            return []
        (compiling,) = self.compiles
        # In a loop, what follows a `compile` comes before the next one.
        if self._sources.home(compiling).control.loops_around(compiling):
            return []
        calls = (each.call.expr for each in self.additions)
        return [each for each in calls if self._follows(each, compiling)]

    def _follows(self, call: CallExpr, compiling: CallExpr) -> bool:
        control = self._sources.home(compiling).control
        is_beside = control.function_around(call) is control.function_around(compiling)
        return call in control and is_beside and control.dominates(compiling, call)

    def _goes_on(self, expr: Expression, frame: Frame, is_sure: bool) -> None:
        if (expr, id(frame)) in self._seen:
            return
        self._seen.add((expr, id(frame)))
        self._frames.append(frame)
        home = self._sources.home(expr)
        match home.control.parent(expr):
            case MemberExpr() as method:
                self._method(method, frame, is_sure)
            case nodes.AssignmentStmt() as statement if statement.rvalue is expr:
                for target in statement.lvalues:
                    self._assigned(target, frame, is_sure)
            case CallExpr() as call if call.callee is not expr:
                self._handed(call, expr, frame, is_sure)
            case nodes.ReturnStmt():
                self._returned(expr, frame)
            case nodes.AwaitExpr() | nodes.ConditionalExpr() | nodes.OpExpr() as around:
                self._goes_on(around, frame, is_sure=False)
            case nodes.ListExpr() | nodes.TupleExpr() | nodes.DictExpr() | nodes.YieldExpr():
                self.escape = self.escape or expr

    def _method(self, method: MemberExpr, frame: Frame, is_sure: bool) -> None:
        call = self._sources.home(method).control.parent(method)
        if isinstance(call, nodes.Decorator) and method.name == "add_node":
            call = _as_call(method, call)
        if method.name in TABLES:
            self._table(method)
        elif not isinstance(call, CallExpr) or call.callee is not method:
            # `add = builder.add_node` is not followed.
            if method.name in BUILDING:
                self.escape = self.escape or method
        elif method.name == "compile":
            if call not in self.compiles:
                self.compiles.append(call)
        elif method.name in BUILDING:
            for occasion, is_made in self._occasions(method, frame):
                addition = Addition(Call(call, method.name), occasion, is_sure and is_made)
                self.additions.append(addition)
            self._goes_on(call, frame, is_sure)

    def _table(self, table: MemberExpr) -> None:
        """A program may go round the builder's methods, or ask what they have added so far."""
        home = self._sources.home(table)
        match home.control.parent(table):
            case MemberExpr(name=name):
                is_edited = name in EDITING
            case nodes.AssignmentStmt(lvalues=targets):
                is_edited = table in targets
            # After `if name not in builder.nodes:`, what is added hangs on what is there.
            case nodes.ComparisonExpr() as test:
                is_edited = isinstance(home.control.parent(test), nodes.IfStmt)
            case around:
                is_edited = around in home.items_set
        if is_edited:
            self._is_edited = True
            self.escape = self.escape or table

    def _assigned(self, target: Expression, frame: Frame, is_sure: bool) -> None:
        home = self._sources.home(target)
        symbol = home.symbol(target)
        if not isinstance(target, NameExpr | MemberExpr) or symbol is None:
            self.escape = self.escape or target
            return
        for mention in home.mentions(symbol):
            reaching = home.reaching(mention)
            if any(each.target is target for each in reaching):
                self._goes_on(mention, frame, is_sure)
        if isinstance(target, MemberExpr):  # It may also be reached from outside its class.
            for other in home.attributes_named(target.name):
                if home.symbol(other) is None:
                    self._goes_on(other, frame, is_sure=False)
            self._in_relatives(target)

    def _in_relatives(self, attribute: MemberExpr) -> None:
        """A mixin in another module may add to `self.builder`, and so may an unseen subclass."""
        sources = self._sources
        home = self._sources.home(attribute)
        info = home.owner(attribute.expr)
        if info is None:
            return
        modules = dict.fromkeys(sources.module(base.module_name) for base in info.mro)
        for module in filter(None, modules):
            for other in module.attributes_named(attribute.name) if module is not home else ():
                self._goes_on(other, {}, is_sure=False)
        for call in home.calls:
            is_on_self = method_name(call) and home.owner(receiver(call)) is info
            method = sources.definition(home.symbol(call.callee)) if is_on_self else None
            if method and only_raises(method):
                self.escape = self.escape or call

    def _handed(self, call: CallExpr, builder: Expression, frame: Frame, is_sure: bool) -> None:
        sources = self._sources
        if not may_change_arguments(call):
            return
        for occasion, is_made in self._occasions(call, frame):
            with sources.within(occasion):
                for callee in sources.callees(call.callee):
                    given = callee.arguments(call) if callee else {}
                    parameter = next((each for each in given if given[each] is builder), None)
                    # A parameter that is in the frame already shows a recursion.
                    if callee is None or parameter is None or parameter in frame:
                        self.escape = self.escape or call
                        continue
                    inner = sources.called(callee, call)
                    for mention in sources.home(callee.function).mentions(parameter):
                        self._goes_on(mention, inner, is_sure and is_made)

    def _returned(self, value: Expression, frame: Frame) -> None:
        home = self._sources.home(value)
        function = home.control.function_around(value)
        self.is_returned = True
        calls = home.calls_of(function) if isinstance(function, FuncDef) else []
        for call in calls:
            # Each caller gets a builder of its own, so what one adds the others lack.
            self._goes_on(call, {}, is_sure=len(calls) == 1)

    def _occasions(
        self, expr: Expression, frame: Frame, depth: int = DEEPEST
    ) -> list[tuple[Frame, bool]]:
        """A frame for each time that an expression runs, and whether it is sure to."""
        found = []
        for entry, is_called in self._entries(expr, frame, depth):
            with self._sources.within(entry):
                is_sure = is_called and self._is_unconditional(expr)
                found += [(each, is_sure) for each in rounds(self._sources, expr)]
        return found

    def _entries(self, expr: Expression, frame: Frame, depth: int) -> list[tuple[Frame, bool]]:
        """The calls of a helper that reaches the builder as a global or through `self`."""
        sources = self._sources
        home = self._sources.home(expr)
        function = home.control.function_around(expr)
        if not isinstance(function, FuncDef) or home.control.is_inside(self._origin, function):
            return [(frame, True)]
        if depth == 0 or any(each.variable in frame for each in function.arguments):
            return [(frame, True)]
        callee = sources.as_callee(function)
        if callee is None:
            return [(frame, False)]
        found = []
        for call in home.calls_of(function):
            for outer, is_sure in self._occasions(call, frame, depth - 1):
                with sources.within(outer):
                    found.append((sources.called(callee, call), is_sure))
        return found or [(frame, False)]

    def _is_unconditional(self, expr: Expression) -> bool:
        """Whether no condition keeps it from running, but those that the builder is made under."""
        control = self._sources.home(expr).control
        for arm in control.arms_around(expr):
            if control.is_inside(self._origin, arm):
                continue
            loop = control.parent(arm)
            if not isinstance(loop, nodes.ForStmt) or not is_unrolled(self._sources, loop):
                return False
        return True


def _as_call(method: MemberExpr, decorated: nodes.Decorator) -> CallExpr:
    """`@builder.add_node`, as the call that it makes."""
    name = NameExpr(decorated.name)
    name.node = decorated
    call = CallExpr(method, [name], [nodes.ARG_POS], [None])
    for node in (name, call):
        node.set_line(method)
    return call


def _end(call: CallExpr) -> tuple[int, int]:
    return (call.end_line, call.end_column or 0) if call.end_line else position(call)
