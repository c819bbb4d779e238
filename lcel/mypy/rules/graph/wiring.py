"""A graph's edges: where they lead, and what their pattern makes of the nodes' writes."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from graphlib import CycleError, TopologicalSorter
from itertools import combinations, pairwise

from mypy import nodes
from mypy.nodes import Expression

from lcel.mypy.algebra.shapes import ANY, Row, literal_text, members
from lcel.mypy.rules.graph.state import State
from lcel.mypy.rules.wording import explain, label, lacking
from lcel.mypy.syntax import literals
from lcel.mypy.syntax.calls import Call, call_of
from lcel.mypy.syntax.key_reads import KeyReads
from lcel.mypy.syntax.statements import returned_by, within

#: A program that names one of these has a way out of a cycle, or means to run into the limit.
WAYS_OUT = {
    "interrupt",
    "interrupt_before",
    "interrupt_after",
    "PARENT",
    "GraphRecursionError",
    "islice",
}


class Wiring:
    def __init__(self, state: State) -> None:
        self.state, self.builder = state, state.builder
        self.checker, self.walk = state.checker, state.walk
        self._actions = {node.name: node.action for node in self.builder.nodes if node.name}

    # Names.

    def exist(self, names: Iterable[Expression], who: str = "the edge names") -> None:
        """Check that each expression is the name of a node, or a `Send` to one."""
        for expr in (way for each in names for way in literals.ways(self.checker, each)):
            name = send.argument("node", 0) if (send := call_of(expr, "Send")) else expr
            self._exists(literals.text(self.checker, name), name or expr, who)
            if send:
                self._send(send)

    def _exists(self, name: str | None, where: Expression, who: str) -> None:
        if name and name not in (*literals.ENDS.values(), "*") and self.builder.lacks(name):
            known = self.builder.names() or ()
            self.walk.blame(where, f'{who} "{name}", but the graph has {lacking(name, known)}')

    def breakpoints(self, call: Call) -> None:
        for keyword in ("interrupt_before", "interrupt_after"):
            self.exist(filter(None, [call.argument(keyword)]), f"{keyword} names")

    def router(self, router: Expression, paths: Expression | None) -> None:
        output, who = self.state.read(router), f"{label(router)} goes to"
        said = [*self.state.said_by(router)]
        sent = [each for each in said if each and call_of(each, "Send")]
        self.exist(sent, who)
        names = {literals.text(self.checker, each): each for each in said if each}
        if None in said or (None in names and not sent):
            names = dict.fromkeys(map(literal_text, members(output)), router) | names
        mapped = None if paths is None else self._paths(paths)
        for name, where in names.items():
            if paths is None:
                self._exists(name, where, who)
            elif name and mapped and name not in mapped:
                have = lacking(name, mapped)
                self.walk.blame(
                    where, f'{label(router)} gives "{name}", but its path map has {have}'
                )

    def _paths(self, paths: Expression) -> list[str] | None:
        """Check where a path map leads, and give what a router may say, if all of it is known."""
        table = self.checker.resolve(paths)
        listed = literals.items(self.checker, table) or []
        pairs = table.items if isinstance(table, nodes.DictExpr) else [*zip(listed, listed)]
        self.exist(target for key, target in pairs if key)
        keys = [literals.text(self.checker, key) for key, _ in pairs]
        return None if None in keys else [*filter(None, keys)]

    def _send(self, send: Call) -> None:
        """A `Send` often gives only a part of what its node declares: the keys that it reads."""
        name, given = literals.text(self.checker, send.argument("node", 0)), send.argument("arg", 1)
        action = self._actions.get(name or "")
        if action and given and (sent := literals.display(self.checker, given, lambda _: ANY)):
            read = Row(dict.fromkeys(self._surely_read(action), ANY))
            if read.fields and (mismatch := self.walk.needs.require(sent, read)):
                self.walk.blame(given, explain(self.checker, label(action), "the Send", mismatch))

    def _surely_read(self, action: Expression) -> list[str]:
        if (function := self.checker.sources.function(action)) is None:
            return []
        reads = KeyReads(self.checker.sources, function)
        granted = reads.taken_for_granted()
        return [
            granted[each]
            for each in reads.sure()
            if isinstance(each, nodes.IndexExpr) and each in granted
        ]

    # Patterns.

    def check_whole(self) -> None:
        after: dict[str, dict[str, Call]] = defaultdict(dict)
        for source, target, call in self.builder.edges():
            after[source][target] = call
        self._cycle(after)
        starts = [[*targets] for targets in after.values()] + [*self._fanned_out()]
        deferred = {node.name for node in self.builder.nodes if node.call.argument("defer")}
        seen = set()
        while starts:
            together = tuple(each for each in starts.pop() if each not in deferred)
            if together[1:] and together not in seen:
                seen.add(together)
                self._clash(together)
                starts.append(sorted({target for each in together for target in after[each]}))

    def _cycle(self, after: dict[str, dict[str, Call]]) -> None:
        """A plain edge is always taken, whatever a router or a command beside it says."""
        try:
            TopologicalSorter(after).prepare()
        except CycleError as error:
            cycle = error.args[1][::-1]
            if not any(map(self._may_stop, cycle)):
                last = max(
                    (after[a][b].expr for a, b in pairwise(cycle)), key=lambda call: call.line
                )
                remedy = "make one of them conditional, with a way to END"
                self.walk.blame(last, f"the edges {' -> '.join(cycle)} never end; {remedy}")

    def _may_stop(self, name: str) -> bool:
        action = self._actions.get(name)
        if not action or not (function := self.checker.sources.function(action)):
            return True
        modules = {self.builder.home, KeyReads(self.checker.sources, function).home}
        written = (each for module in modules for each in module.expressions)
        words = {
            word
            for each in written
            for word in getattr(each, "arg_names", [getattr(each, "name", "")])
        }
        raises = any(isinstance(each, nodes.RaiseStmt) for each in within(function.body))
        breaks = any(isinstance(each, nodes.BreakStmt) for each in self.builder.home.statements)
        return bool(words & WAYS_OUT) or raises or (breaks and bool(words & {"stream", "astream"}))

    def _fanned_out(self) -> Iterator[list[str]]:
        """The nodes that a router starts at once. One in a comprehension is started many times."""
        for function in filter(None, map(self.checker.sources.function, self.builder.routers())):
            for said in map(self.checker.resolve, filter(None, returned_by(function))):
                if isinstance(said, nodes.ListComprehension):
                    listed = [said.generator.left_expr] * 2
                else:
                    listed = literals.items(self.checker, said) or []
                sent = [
                    send.argument("node", 0) for each in listed if (send := call_of(each, "Send"))
                ]
                named = {literals.text(self.checker, each) for each in listed}
                yield [
                    *filter(None, [*(literals.text(self.checker, each) for each in sent), *named])
                ]

    def _clash(self, together: tuple[str, ...]) -> None:
        writes = [(name, self._surely_written(name)) for name in together]
        for (first, earlier), (second, later) in combinations(writes, 2):
            for key in later:
                if key in earlier and self.state.reducers(key) == {""}:
                    who = (
                        f'"{first}" and "{second}" run'
                        if first != second
                        else f'several "{first}" run'
                    )
                    remedy = "give it a reducer, as in Annotated[list, operator.add]"
                    self.walk.blame(
                        later[key], f'{who} at once, and each writes key "{key}"; {remedy}'
                    )

    def _surely_written(self, name: str) -> dict[str, Expression]:
        """The keys of the state that a node writes however it returns, and where."""
        found: list[dict[str, Expression]] = []
        action = self._actions.get(name)
        function = action and self.checker.sources.function(action)
        for update in self.state.updates(action) if action and function else ():
            assert action and function
            keys = [*filter(None, update.values)]
            if (
                KeyReads(self.checker.sources, function).path(update.values.get(None, update.where))
                == ()
            ):
                keys += self._surely_read(action)  # It returns the whole state.
            found.append({key: update.values.get(key, update.where) for key in keys})
        sure = [
            key for key in self.state.own_keys or () if found and all(key in each for each in found)
        ]
        return {key: found[0][key] for key in sure}
