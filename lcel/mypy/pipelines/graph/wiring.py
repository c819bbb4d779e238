"""A graph's edges: that each leads to a node, with what the node needs."""

from collections.abc import Iterable

from mypy import nodes
from mypy.nodes import Expression

from lcel.mypy.algebra.shapes import ANY, Row, literal_text, members
from lcel.mypy.pipelines.graph.reads import check_reads
from lcel.mypy.pipelines.graph.state import State
from lcel.mypy.pipelines.graph.writes import said_by
from lcel.mypy.pipelines.wording import explain, label, lacking, suggestion
from lcel.mypy.syntax import literals
from lcel.mypy.syntax.calls import Call, call_of
from lcel.mypy.syntax.key_reads import KeyReads


class Wiring:
    def __init__(self, state: State) -> None:
        self.state, self.builder = state, state.builder
        self.checker, self.walk = state.checker, state.walk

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
            self.exist(filter(None, [call.argument(keyword)]), f'"{keyword}" names')

    def router(self, router: Expression, paths: Expression | None) -> None:
        output, who = check_reads(self.state, router), f"{label(router)} goes to"
        said = [*said_by(self.checker, router)]
        sent = [each for each in said if each and call_of(each, "Send")]
        self.exist(sent, who)
        names = {literals.text(self.checker, each): each for each in said if each}
        if None in said or (None in names and not sent):
            names = dict.fromkeys(map(literal_text, members(output)), router) | names
        mapped = None if paths is None else self._paths(paths)
        if mapped and not self._has_one_use(router):  # Only a near miss is then sure to be a slip.
            mapped += [
                name for name in names if name and not suggestion(name, mapped, likeness=0.8)
            ]
        for name, where in names.items():
            if paths is None:
                self._exists(name, where, who)
            elif name and mapped and name not in mapped:
                have = lacking(name, mapped)
                self.walk.blame(
                    where, f'{label(router)} gives "{name}", but its path map has {have}'
                )

    def _has_one_use(self, router: Expression) -> bool:
        """A router that serves several edges, or takes settings, has arms that some never take."""
        function = self.checker.sources.function(router)
        named = [getattr(each, "name", None) for each in self.builder.home.expressions]
        is_shared = named.count(getattr(router, "name", "")) > 1
        has_settings = any(
            isinstance(each, nodes.CallExpr) for each in (router, self.checker.resolve(router))
        )
        return function is None or not (is_shared or has_settings)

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
        action = self.builder.action(name)
        if action and given and (sent := literals.display(self.checker, given, lambda _: ANY)):
            function = self.checker.sources.function(action)
            keys = KeyReads(self.checker.sources, function).sure_keys() if function else []
            read = Row(dict.fromkeys(keys, ANY))
            if read.fields and (mismatch := self.walk.needs.require(sent, read)):
                self.walk.blame(given, explain(self.checker, label(action), "the Send", mismatch))
