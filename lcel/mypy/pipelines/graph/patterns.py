"""What goes wrong by the pattern of a graph's edges: endless cycles, and writes that clash."""

from collections import defaultdict
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from itertools import combinations, pairwise
from typing import TypeAlias

from mypy import nodes
from mypy.nodes import Expression
from mypy.server.subexpr import get_subexpressions

from lcel.mypy.pipelines.graph.state import State
from lcel.mypy.pipelines.graph.writes import updates
from lcel.mypy.syntax import literals
from lcel.mypy.syntax.calls import Call, call_of
from lcel.mypy.syntax.key_reads import KeyReads
from lcel.mypy.syntax.statements import returned_by, within

Edges: TypeAlias = dict[str, dict[str, Call]]
#: With one of these, a node can leave a cycle.
WAYS_OUT = {"PARENT", "exit", "interrupt"}
#: With one of these, a program stops its graph from outside, or means to run into the limit.
BRAKES = {"GraphRecursionError", "interrupt_after", "interrupt_before", "islice"}


def check_patterns(state: State) -> None:
    after: Edges = defaultdict(dict)
    for source, target, call in state.builder.edges():
        after[source][target] = call
    _check_cycle(state, after)
    pending = [[*targets] for targets in after.values()] + [*_fanned_out(state)]
    deferred = {node.name for node in state.builder.nodes if node.call.argument("defer")}
    seen = set()
    while pending:
        together = tuple(each for each in pending.pop() if each not in deferred)
        if together[1:] and together not in seen:
            seen.add(together)
            _check_clash(state, together)
            pending.append(sorted({target for each in together for target in after[each]}))


def _check_cycle(state: State, after: Edges) -> None:
    try:
        TopologicalSorter(after).prepare()
    except CycleError as error:
        cycle = error.args[1][::-1]
        if not _has_brakes(state) and not any(_may_leave(state, name) for name in cycle):
            last = max((after[a][b].expr for a, b in pairwise(cycle)), key=lambda call: call.line)
            reason = "a plain edge is always taken, also beside a router"
            remedy = "replace one with a conditional edge"
            state.walk.blame(
                last, f"the edges {' -> '.join(cycle)} never end, since {reason}; {remedy}"
            )


def _has_brakes(state: State) -> bool:
    module = state.builder.home
    words = {
        word
        for each in module.expressions
        for word in getattr(each, "arg_names", [getattr(each, "name", "")])
    }
    breaks = any(isinstance(each, nodes.BreakStmt) for each in module.statements)
    return bool(words & BRAKES) or (breaks and bool(words & {"stream", "astream"}))


def _may_leave(state: State, name: str) -> bool:
    """Whether a node, or a function of the user's that it calls, may pause, raise or exit."""
    sources, action = state.checker.sources, state.builder.action(name)
    pending, seen = [action and sources.function(action)], set()
    while pending:
        if not isinstance(function := pending.pop(), nodes.FuncItem):
            return True
        seen.add(function)
        parts = get_subexpressions(function.body)
        raises = any(isinstance(each, nodes.RaiseStmt) for each in within(function.body))
        if raises or WAYS_OUT & {getattr(each, "name", None) for each in parts}:
            return True
        called = (
            sources.function(each.callee) for each in parts if isinstance(each, nodes.CallExpr)
        )
        pending += {*called} - seen - {None}
    return False


def _fanned_out(state: State) -> Iterator[list[str]]:
    """The nodes that a router starts at once. One that it sends every item to starts many times."""
    checker = state.checker
    for function in filter(None, map(checker.sources.function, state.builder.routers())):
        for said in map(checker.resolve, filter(None, returned_by(function))):
            listed = literals.items(checker, said) or []
            if isinstance(said, nodes.ListComprehension) and not any(said.generator.condlists):
                listed = [said.generator.left_expr] * 2
            sends = filter(None, (call_of(each, "Send") for each in listed))
            sent = [literals.text(checker, send.argument("node", 0)) for send in sends]
            named = dict.fromkeys(literals.text(checker, each) for each in listed)
            yield [*filter(None, [*sent, *named])]


def _check_clash(state: State, together: tuple[str, ...]) -> None:
    writes = [(name, _surely_written(state, name)) for name in together]
    for (first, earlier), (second, later) in combinations(writes, 2):
        who = f'"{first}" and "{second}"' if first != second else f'several "{first}"'
        for key in later:
            if key in earlier and state.reducers(key) == {""}:
                remedy = "write it in one place, or give it a reducer with Annotated"
                state.walk.blame(
                    later[key], f'{who} run at once, and each writes key "{key}"; {remedy}'
                )


def _surely_written(state: State, name: str) -> dict[str, Expression]:
    """The keys of the state that a node writes however it returns, and where."""
    action = state.builder.action(name)
    if not action or not (function := state.checker.sources.function(action)):
        return {}
    reads, found = KeyReads(state.checker.sources, function), []
    for update in updates(state.checker, action):
        keys = [*filter(None, update.values)]
        if reads.path(update.where) == ():  # It hands back all that the state holds.
            keys += state.own_keys or ()
        elif None in update.values and reads.path(update.values[None]) == ():
            keys += reads.sure_keys()
        found.append({key: update.values.get(key, update.where) for key in keys})
    return {
        key: where
        for each in found[:1]
        for key, where in each.items()
        if all(key in other for other in found)
    }
