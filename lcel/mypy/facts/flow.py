"""The ways through a graph: where each node may lead, and where it is sure to."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from lcel.mypy.algebra.names import END, GAP, START
from lcel.mypy.facts.records import Graph, Node, Router, Step, Target, Where


class Flow:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.nodes: dict[str, list[Node]] = defaultdict(list)
        #: After each node: those that always start, and those that may.
        self.always: dict[str, list[str]] = defaultdict(list)
        self.perhaps: dict[str, set[str]] = defaultdict(set)
        #: The nodes after which any other may start. `GAP` stands for all of them.
        self.leads_anywhere: set[str] = {GAP} if graph.obstacle else set()
        self._ways: dict[str, list[list[Target]]] = defaultdict(list)
        self._deciders: dict[str, set[Where]] = defaultdict(set)
        for node in graph.nodes:
            self.nodes[node.name].append(node)
            self._add(node.name, gotos(node.step))
            for way in node.step.exits:
                if way.is_command and way.targets:
                    self._ways[node.name].append([*way.targets])
                    self._deciders[node.name].add(node.where)
        for edge in graph.edges:
            for source in edge.sources:
                self._add(source.name, [edge.target])
            match edge.sources:
                case [source] if edge.is_sure and source.name and edge.target.name:
                    self.always[source.name].append(edge.target.name)
        for router in graph.routers:
            source_name = router.source.name or GAP
            self._add(source_name, choices(router))
            self._deciders[source_name].add(router.where)
            if not router.is_sure:
                continue
            for way in router.step.exits:
                mapped = [_mapped(router, each) for each in way.targets]
                if mapped:
                    self._ways[source_name].append(mapped)

    def node(self, name: str) -> Node | None:
        """The node of this name, if the graph always has it, and always with the same step."""
        found = self.nodes.get(name, [])
        return found[0] if len(found) == 1 and found[0].is_sure else None

    def after(self, name: str) -> set[str]:
        """The nodes that may start when this one has run."""
        if self.leads_anywhere & {name, GAP}:
            return {*self.nodes}
        return self.perhaps[name] | self.perhaps[GAP]

    def may_run_from(self, starts: Iterable[str]) -> set[str]:
        return reached(starts, self.after)

    def sure_to_run(self) -> set[str]:
        return reached([START], lambda name: self.always[name])

    def may_end_after(self, name: str) -> bool:
        """Whether this node may be the last of its branch."""
        if self.always[name]:
            return END in self.always[name]
        routers = [each for each in self.graph.routers if each.source.name == name and each.is_sure]
        if any(_leads_on([*choices(each)]) for each in routers):
            return False
        ways = [way for node in self.nodes.get(name, []) for way in node.step.exits]
        return not ways or not all(way.is_command and _leads_on(way.targets) for way in ways)

    def starts_at_once(self, name: str) -> list[list[str]]:
        """Groups of nodes that may all start when this one has run. One may be in a group twice."""
        groups = [[*dict.fromkeys(self.always[name])]]
        for way in self._ways[name]:
            together = (each for each in way if each.starts_with_others or each.is_repeated)
            once = {each.name: None for each in together if each.name and not each.payload}
            sends = [each for each in way if each.payload]
            sent = [each.name for each in sends if each.name and each.starts_with_others]
            repeated = [each.name for each in sends if each.name and each.is_repeated]
            # Plain targets start once however often they are named. Each `Send` is a task.
            groups.append([*once, *sent, *repeated, *repeated])
        return groups

    def together(self, name: str) -> set[str]:
        """The nodes that may start beside another when this one has run."""
        chosen = [way for way in self._ways[name] if len(way) > 1 or way[0].payload]
        is_alone = len(self.always[name]) + len(self._deciders[name]) < 2 and not chosen
        return set() if is_alone else self.after(name)

    def _add(self, source: str | None, targets: Iterable[Target]) -> None:
        source = GAP if source is None or GAP in source else source
        for target in targets:
            if target.name is None:
                self.leads_anywhere.add(source)
            elif target.name != END:
                self.perhaps[source].add(target.name)


def _leads_on(targets: Sequence[Target]) -> bool:
    return bool(targets) and all(each.name not in (None, END) for each in targets)


def reached(starts: Iterable[str], after: Callable[[str], Iterable[str]]) -> set[str]:
    found = {*starts}
    pending = [*found]
    while pending:
        new = {*after(pending.pop())} - found
        found |= new
        pending += new
    return found


def gotos(step: Step) -> Iterator[Target]:
    """Where a node's commands lead. A result that cannot be seen may be a command."""
    for way in step.exits:
        if way.is_command:
            yield from way.targets
        elif way.update.is_open and way.value.kind in ("", "list") and not step.subgraph:
            yield from step.declared_targets or [Target(way.where, None)]


def answers(router: Router) -> list[Target]:
    """What a router may say."""
    return [target for way in router.step.exits for target in way.targets]


def _mapped(router: Router, answer: Target) -> Target:
    if router.paths is None or answer.payload:
        return answer
    target = router.paths.get(answer.name or GAP)
    return answer._replace(name=target.name if target else None)


def choices(router: Router) -> Iterator[Target]:
    """Where a router may lead."""
    paths = router.paths
    for answer in answers(router):
        if answer.payload or (paths is None and answer.name):
            yield answer
        elif paths is None:
            yield from router.step.declared_targets or [answer]
        elif answer.name is not None and answer.name in paths:
            yield paths[answer.name]
        elif answer.name is None or any(GAP in key for key in paths):
            yield from paths.values()
