"""Who reads what is written to a key: the steps that run after the write, until it is replaced."""

from collections.abc import Iterable, Iterator

from mypy.nodes import LDEF, CallExpr, ComparisonExpr, IndexExpr, NameExpr

from lcel.mypy.algebra.names import START
from lcel.mypy.facts.flow import Flow, reached
from lcel.mypy.facts.records import Graph, Node, Reducer, Step, Where


class Reach:
    """How far a value gets, that one of the `writers` writes to a key. `START` writes the input."""

    def __init__(self, graph: Graph, key: str, writers: Iterable[str]) -> None:
        self._graph = graph
        self._key = key
        self._flow = Flow(graph)
        replacing = {node.name for node in graph.nodes if self._is_replaced_by(node)}
        #: The nodes after which the key may hold the value.
        self._keeping = reached(writers, lambda name: self._flow.after(name) - replacing)

    def reads(self) -> Iterator[Where]:
        """Where a step may take the value from the state."""
        shown = {each for name in self._keeping for each in self._flow.after(name)}
        steps = [node.step for node in self._graph.nodes if node.name in shown]
        steps += [each.step for each in self._graph.routers if each.source.name in self._keeping]
        return _reads(steps, self._key)

    def may_leave(self) -> bool:
        """Whether the value may still be there when the run ends, or stops at a breakpoint."""
        is_paused = any(each.breakpoints for each in self._graph.compilations)
        return is_paused or any(map(self._flow.may_end_after, self._keeping))

    def _is_replaced_by(self, node: Node) -> bool:
        channel = self._graph.channels.get(self._key)
        if channel is None or channel.reducer is not Reducer.NONE or not node.step.exits:
            return False
        if inner := node.step.subgraph:
            is_returned = self._key in inner.output.channels
            return is_returned and not Reach(inner, self._key, [START]).may_leave()
        writes = (way.update.writes.get(self._key) for way in node.step.exits)
        return all(each and each.is_sure and not each.repeats_key for each in writes)


def informed_reads(graph: Graph, key: str) -> Iterator[Where]:
    """The reads that a write in sight may reach. The others get whatever an unseen caller gives."""
    is_converted = graph.state.validates or graph.channels[key].reducer is Reducer.MESSAGES
    if is_converted or graph.is_lcels or graph.agent:
        return _reads(graph.steps, key)
    writers = [node.name for node in graph.nodes if node.step.may_write(key)]
    if any(run.given and key in run.given.update.writes for run in graph.runs):
        writers.append(START)
    return Reach(graph, key, writers).reads()


def _reads(steps: Iterable[Step], key: str) -> Iterator[Where]:
    for step in steps:
        if step.subgraph and key in step.subgraph.input.channels:
            yield from Reach(step.subgraph, key, [START]).reads()
        # A key that the step sets in place holds whatever it was set to.
        if step.sees is None or step.effects is None or key in step.effects.sets.writes:
            continue
        for read in step.reads:
            is_valid = step.sees.is_indexed == (read.how != "attribute")
            if read.key == key and is_valid and _gives_only_its_key(read.where):
                yield read.where


def _gives_only_its_key(read: Where) -> bool:
    """In a helper, `state[key]` gives each caller another key. And `key in state` gives none."""
    match read:
        case IndexExpr(index=NameExpr() as key) | CallExpr(args=[NameExpr() as key, *_]):
            return key.kind != LDEF
    return not isinstance(read, ComparisonExpr)
