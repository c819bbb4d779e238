"""What a node's or a router's function does: what it reads, and each way that it returns."""

from collections.abc import Callable, Iterator
from functools import partial

from mypy import nodes
from mypy.nodes import CallExpr, Expression, FuncItem, Var
from mypy.server.subexpr import get_subexpressions
from mypy.types import NoneType

from lcel.mypy.algebra.names import GAP, library_name
from lcel.mypy.algebra.shapes import ANY
from lcel.mypy.facts.records import Effects, Exit, Read, Target, Update, Value
from lcel.mypy.facts.updates import Updates, Way
from lcel.mypy.syntax import literals
from lcel.mypy.syntax.calls import Call, call_of, callee_name
from lcel.mypy.syntax.checker import Checker
from lcel.mypy.syntax.collections import elements
from lcel.mypy.syntax.control import Control
from lcel.mypy.syntax.sources import Callee, Sources
from lcel.mypy.syntax.statements import always_leaves, method_name, returned_by, within
from lcel.mypy.syntax.uses import Use, uses_at, uses_of

ABSENCE_ERRORS = {"AttributeError", "KeyError", "LookupError"}
ENDING = ("sys.exit", "builtins.exit", "builtins.quit", "os._exit")
LISTS = (nodes.ListExpr, nodes.TupleExpr, nodes.ListComprehension)

ValueOf = Callable[[Expression], Value]


def effects_of(checker: Checker, value_of: ValueOf, callee: Callee, state: Var | None) -> Effects:
    """The effects of a function whose parameter `state` is given the state."""
    sources = checker.sources
    function = callee.function
    with sources.within(callee.frame):
        uses = uses_of(sources, state, function, as_given=True) if state else []
        reader = Exits(checker, value_of, state)
        return Effects(
            reads=[*_reads(sources, uses, function)],
            sets=reader.updates.changed(Update(function), uses, None),
            exits=[*reader.of_function(function)],
            may_stop=partial(_may_stop, sources, function),
            handed_on=[*_handed_on(sources, state, function)] if state else [],
        )


class Exits:
    """Reads what a step returns, or what a graph is called with."""

    def __init__(self, checker: Checker, value_of: ValueOf, state: Var | None = None) -> None:
        self._checker = checker
        self._sources = checker.sources
        self._value_of = value_of
        self.updates: Updates = Updates(checker, value_of, state)

    def of_function(self, function: FuncItem) -> Iterator[Exit]:
        if function.is_generator:
            yield self.unknown(function)
            return
        for returned in returned_by(function):
            if returned is None:
                nothing = self._value_of(nodes.TempNode(NoneType()))
                yield Exit(function, nothing, Update(function), is_implicit=True)
            elif self._is_unawaited(returned):
                yield self.unknown(returned)._replace(is_unawaited=True)
            else:
                yield from self.of(returned)

    def of(self, expr: Expression) -> Iterator[Exit]:
        for way in self.updates.ways(expr):
            with self._sources.within(way.frame):
                found = self._exit(way, expr)
            yield found

    def unknown(self, where: nodes.Context) -> Exit:
        value = self._value_of(nodes.TempNode(ANY))
        return Exit(where, value, Update(where, is_open=True), [Target(where, None)])

    def targets(self, expr: Expression) -> list[Target]:
        """Where a name, a `Send` or a list of them leads."""
        found = []
        for value, frame in self._sources.follow(expr):
            # A constant is blamed where it is used.
            where = value if self._is_near(value, expr) else expr
            with self._sources.within(frame):
                if isinstance(value, LISTS):
                    found += self._listed(expr, value)
                else:
                    found.append(self._target(value, where))
        return found

    def _is_unawaited(self, returned: Expression) -> bool:
        """As in `lambda state: answer(state, model)`, where `answer` is async."""
        if not isinstance(returned, CallExpr):
            return False
        if called := self._sources.function(returned.callee):
            return called.is_coroutine and not called.is_generator
        return method_name(returned) in ("ainvoke", "abatch")

    def _exit(self, way: Way, returned: Expression) -> Exit:
        where = way.expr if self._is_near(way.expr, returned) else returned
        if way.update:
            return Exit(where, self._value_of(nodes.DictExpr([])), way.update)
        value = self._value_of(way.expr)
        if command := call_of(way.expr, "Command"):
            return self._command(command, value)
        is_nothing = getattr(way.expr, "name", None) == "None"
        # A list's items are found through its name, as they may have been appended.
        leads = returned if isinstance(way.expr, LISTS) else way.expr
        targets = [] if is_nothing else self.targets(leads)
        if len(targets) == 1 and not targets[0].payload and not isinstance(way.expr, LISTS):
            targets = [targets[0]._replace(where=where)]
        return Exit(where, value, Update(where, is_open=not is_nothing), targets)

    def _command(self, command: Call, value: Value) -> Exit:
        where = command.expr
        # Its update and its targets are those of the parent graph.
        if command.argument("graph"):
            return Exit(where, value, Update(where), is_command=True, leaves=True)
        written = command.argument("update")
        goto = command.argument("goto")
        update = self.updates.update(written) if written else Update(where)
        targets = self.targets(goto) if goto else []
        if command.is_spread:
            update = update._replace(is_open=True)
            targets = [*targets, Target(where, None)]
        return Exit(where, value, update, targets, is_command=True)

    def _listed(self, named: Expression, listed: Expression) -> list[Target]:
        if isinstance(listed, nodes.ListComprehension):
            is_filtered = any(listed.generator.condlists)
            inner = self.targets(listed.generator.left_expr)
            # A filter may let only one item through.
            return [each._replace(is_repeated=not is_filtered) for each in inner]
        items = elements(self._sources, named if isinstance(named, nodes.NameExpr) else listed)
        found = [] if items.is_complete else [Target(named, None)]
        has_one_start = len(self._sources.follow(named)) == 1
        for item, frame in items.found:
            with self._sources.within(frame):
                inner = self.targets(item)
            control = self._sources.home(item).control
            is_one = len(inner) == 1 and has_one_start
            is_sure = is_one and _may_join_any_other(control, item, listed)
            has_own_loop = len(control.loops_around(item)) > len(control.loops_around(listed))
            is_looped = is_sure and has_own_loop
            found += [
                each._replace(starts_with_others=is_sure, is_repeated=is_looped) for each in inner
            ]
        return found

    def _target(self, value: Expression, where: Expression) -> Target:
        if send := call_of(value, "Send"):
            node = send.argument("node", 0)
            given = send.argument("arg", 1)
            payload = self.updates.update(given) if given else Update(value, is_open=True)
            return Target(node or value, literals.text(self._checker, node), payload)
        name = literals.text_with_gaps(self._checker, value)
        return Target(where, None if GAP in name else name)

    def _is_near(self, value: Expression, use: Expression) -> bool:
        """Whether a value is written in a function, or in place, and so is no shared constant."""
        control = self._sources.home(value).control
        return control.function_around(value) is not None or control.is_inside(value, use)


def _may_join_any_other(control: Control, item: Expression, listed: Expression) -> bool:
    """Whether an item goes into a list under no condition that may rule out another's."""
    for arm in control.arms_around(item):
        branch = control.parent(arm)
        if control.is_inside(listed, arm) or isinstance(branch, nodes.ForStmt):
            continue
        if not isinstance(branch, nodes.IfStmt):
            return False
        if branch.else_body or always_leaves(branch.body[0]):
            return False
        if any(isinstance(each, nodes.BreakStmt) for each in within(arm)):
            return False
        # `if "a" in wanted` and `if "b" in wanted` can both hold. Two tests with `==` may not.
        test = branch.expr[0]
        if not isinstance(test, nodes.ComparisonExpr) or test.operators != ["in"]:
            return False
    return True


def reads_through_the_runtime(sources: Sources, function: FuncItem) -> list[Read]:
    """What a tool reads of `runtime.state`."""
    home = sources.home(function)
    runtimes = [each.variable for each in function.arguments if each.variable.name == "runtime"]
    states = [each for each in home.attributes_named("state") if home.symbol(each.expr) in runtimes]
    uses = [use for each in states for use in uses_at(sources, each)]
    return [*_reads(sources, uses, function)]


def _reads(sources: Sources, uses: list[Use], function: FuncItem) -> Iterator[Read]:
    is_tested = any(each.kind == "test" for each in uses)
    sets = [each for each in uses if each.kind in ("set", "merge") and each.value is not each.where]
    probed = {each.key for each in uses if each.kind == "probe"}
    for use in uses:
        if use.kind not in ("index", "attribute", "probe") or use.key is None:
            continue
        # None stands for a key that is computed, and so may be any.
        assigned = {each.key for each in sets if _may_precede(sources, each, use)}
        path = [(sources.home(each).control, each) for each in (*use.calls, use.where)]
        is_caught = any(control.expected_errors(each) & ABSENCE_ERRORS for control, each in path)
        # After `if key in state`, a `state[key]` is safe, but that test itself is not excused.
        guards = assigned | probed if use.kind == "index" else assigned
        is_guarded = is_tested or is_caught or use.key in guards
        is_guarded |= None in guards and use.kind != "attribute"
        is_own = path[0][0].function_around(use.outermost) is function
        is_sure = is_own and all(control.is_sure(each) for control, each in path)
        read = Read(use.key, use.where, use.kind, is_sure, is_guarded)
        has_another = _has_another(sources, use.where)
        yield read._replace(is_a_setting=_is_a_setting(use.where), has_another=has_another)


def _may_precede(sources: Sources, first: Use, then: Use) -> bool:
    """In `state["n"] = state["n"] + 1` the key is read before it is set."""
    if first.calls or then.calls:
        return True
    return sources.home(first.where).control.may_precede(first.where, then.where)


def _has_another(sources: Sources, probe: Expression) -> bool:
    around = sources.home(probe).control.parent(probe)
    if not isinstance(around, nodes.OpExpr) or around.op != "or":
        return False
    probes = [each for each in get_subexpressions(around) if method_name(each) == "get"]
    return len(probes) > 1


def _is_a_setting(probe: Expression) -> bool:
    match probe:
        case CallExpr(args=[_, nodes.IntExpr(value=default) | nodes.StrExpr(value=default)]):
            return bool(default)
    return False


def _handed_on(sources: Sources, state: Var, function: FuncItem) -> Iterator[Expression]:
    home = sources.home(function)
    for mention in home.mentions(state):
        if isinstance(home.control.parent(mention), CallExpr) and not home.of(mention):
            yield mention


def _may_stop(sources: Sources, start: FuncItem) -> bool:
    seen = {start}
    pending = [start]
    while pending:
        body = pending.pop().body
        if any(isinstance(each, nodes.RaiseStmt) for each in within(body)):
            return True
        for call in get_subexpressions(body):
            if not isinstance(call, CallExpr):
                continue
            if callee_name(call) in ENDING or library_name(callee_name(call)) == "interrupt":
                return True
            helper = sources.function(call.callee)
            if helper and helper not in seen:
                seen.add(helper)
                pending.append(helper)
    return False


def needs_context(sources: Sources, function: FuncItem) -> bool:
    """Whether it is sure to look inside `runtime.context` or `request.runtime.context`."""
    home = sources.home(function)
    for context in home.attributes_named("context"):
        is_of_the_run = getattr(context.expr, "name", None) == "runtime"
        if not is_of_the_run or home.control.function_around(context) is not function:
            continue
        inside = home.control.parent(context)
        if isinstance(inside, nodes.MemberExpr | nodes.IndexExpr) and home.control.is_sure(inside):
            return not home.control.tries_around(inside)
    return False
