"""A step reads a declared key that nothing can have written by then.

Either no input gives it and no node that can run earlier writes it, or one route from `START` goes
past every node that does. This takes seeing a call's whole input, or an input schema. A key with a
reducer or a default is never missing. Of `state.get("key")`, only a router's is reported.

Bad:

    from typing import TypedDict

    from langgraph.graph import START, StateGraph

    class State(TypedDict, total=False):
        topic: str
        notes: str

    builder = StateGraph(State)
    builder.add_node("research", lambda state: {"notes": "High at noon"})
    builder.add_node("write", lambda state: print(state["notes"]))
    builder.add_edge(START, "write").add_edge("write", "research")
    builder.compile().invoke({"topic": "tides"})

Good:

    from typing import TypedDict

    from langgraph.graph import START, StateGraph

    class State(TypedDict, total=False):
        topic: str
        notes: str

    builder = StateGraph(State)
    builder.add_node("research", lambda state: {"notes": "High at noon"})
    builder.add_node("write", lambda state: print(state["notes"]))
    builder.add_edge(START, "research").add_edge("research", "write")
    builder.compile().invoke({"topic": "tides"})
"""

from collections.abc import Iterator
from functools import cache

from lcel.mypy.algebra.names import START
from lcel.mypy.facts.flow import Flow, reached
from lcel.mypy.facts.records import Graph, Invocation, Problem, Read, Step
from lcel.mypy.facts.slips import misnamed_keys

RAISES = ("KeyError", "ValidationError")


def check(graph: Graph) -> Iterator[Problem]:
    if graph.obstacle or graph.agent or not graph.has_all_keys:
        return
    flow = Flow(graph)
    misnamed = misnamed_keys(graph)
    running = flow.may_run_from([START])
    keys = cache(lambda name: _Key(flow, name))
    steps = [(each.name, each.step, False) for each in graph.nodes]
    steps += [(each.source.name or "", each.step, True) for each in graph.routers]
    for name, step, is_router in steps:
        if name not in running or step.sees is None:
            continue
        for read in step.reads:
            if read.key in misnamed or not _may_be_missing(graph, step, read, is_router):
                continue
            if why := keys(read.key).why_missing(name, read, is_router):
                message = f'{step.label} reads key "{read.key}", but {why}'
                if graph.channels[read.key].has_idle_default:
                    message += "; a default in a TypedDict has no effect"
                yield Problem(read.where, message, step.where)
    yield from _required_fields(graph)
    yield from _not_handed_down(graph)


def _may_be_missing(graph: Graph, step: Step, read: Read, is_router: bool) -> bool:
    channel = graph.channels.get(read.key)
    if channel is None or channel.has_default or read.is_guarded:
        return False
    if step.sees is None or read.key not in step.sees.channels or not step.sees.is_indexed:
        return False
    if read.how == "probe":
        if not is_router or read.is_a_setting or read.key in graph.keys_given:
            return False
        return not _may_be_given(graph, read.key)
    if not read.is_sure and any(_gives(run, read.key) for run in graph.runs):
        return False  # The callers that leave it out may be those that never get to this read.
    return read.how == "index" and not _may_be_given(graph, read.key)


def _gives(run: Invocation, key: str) -> bool:
    return run.given is not None and run.given.update.may_write(key)


def _may_be_given(graph: Graph, key: str) -> bool:
    """Whether each call that can be seen may start with the key."""
    edits = [run for run in graph.runs if not _is_a_start(run)]
    if any(_gives(run, key) for run in edits):
        return True
    if key not in graph.input.channels:
        return False
    starts = [run for run in graph.runs if _is_a_start(run)]
    if any(run.given and run.given.update.writes.keys() - graph.channels.keys() for run in starts):
        return True  # It may be the key that is misspelt there, which another rule reports.
    if not starts:
        # Whoever gave it a default does not expect the callers to give it.
        return not graph.channels[key].has_idle_default
    gives = [_gives(run, key) for run in starts]
    # On a saved thread, a key is still there from an earlier call.
    is_saved = any(each.has_checkpointer is not False for each in graph.compilations)
    return any(gives) if is_saved else all(gives)


def _is_a_start(run: Invocation) -> bool:
    return "_state" not in run.method and run.given is not None and not run.given.is_command


def _not_handed_down(graph: Graph) -> Iterator[Problem]:
    """A subgraph that is a node is given only the keys that its parent has too."""
    for outer in (node.step for node in graph.nodes):
        inner = outer.subgraph
        if inner is None or outer.sees is None or inner.obstacle or inner.agent:
            continue
        for step in inner.steps:
            for read in step.reads:
                if read.key not in graph.channels and _is_needed_as_input(inner, step, read):
                    problem = f'reads key "{read.key}", which the parent graph does not have'
                    yield Problem(outer.where, f"in {outer.label}, {step.label} {problem}")


def _is_needed_as_input(graph: Graph, step: Step, read: Read) -> bool:
    channel = graph.channels.get(read.key)
    if channel is None or channel.has_default or step.sees is None:
        return False
    is_written = any(node.step.may_write(read.key) for node in graph.nodes)
    return read.how == "index" and read.is_sure and not read.is_guarded and not is_written


def _required_fields(graph: Graph) -> Iterator[Problem]:
    """A dataclass or a pydantic model cannot be made without the fields that have no default."""
    first = Flow(graph).always[START]
    sees = {id(node.step.sees): node.step.sees for node in graph.nodes if node.name in first}
    is_saved = any(each.has_checkpointer is not False for each in graph.compilations)
    for schema in sees.values():
        if schema is None or schema.is_indexed or is_saved:
            continue
        for run in filter(_is_a_start, graph.runs):
            for key, channel in schema.channels.items():
                if run.given and not channel.has_default and not run.given.update.may_write(key):
                    problem = f'"{schema.name}" has no default for "{key}", which the input lacks'
                    yield Problem(run.given.where, problem, run.where)


class _Key:
    """Where in a graph one key can have been written."""

    def __init__(self, flow: Flow, key: str) -> None:
        self._flow = flow
        self._key = key
        nodes = flow.graph.nodes
        self._writers = {node.name for node in nodes if node.step.may_write(key)}
        later = flow.may_run_from(each for name in self._writers for each in flow.after(name))
        #: The nodes that may start once it is written. A parallel branch may write it, too.
        self._after_writing = later | self._beside_writers()

    def why_missing(self, name: str, read: Read, is_router: bool) -> str | None:
        # A router sees what its own node has just written.
        is_own = is_router and name in self._writers
        if not self._writers:
            return "nothing writes it"
        if read.how == "probe":
            return None
        if name not in self._after_writing and not is_own:
            return "nothing has written it by then"
        if read.is_sure and name in self._unwritten() and not (is_router and self._writes(name)):
            return "on one route from START nothing has written it"
        return None

    def _beside_writers(self) -> set[str]:
        flow = self._flow
        found = set()
        for name in (START, *flow.nodes):
            branches = {each: flow.may_run_from([each]) for each in flow.together(name)}
            for first, reach in branches.items():
                others = (each for other, each in branches.items() if other != first)
                if any(each & self._writers for each in others):
                    found |= flow.may_run_from(flow.after(first)) & reach
        return found

    def _unwritten(self) -> set[str]:
        """The nodes that some run is sure to be able to reach with the key unwritten."""
        flow = self._flow
        beside = self._beside_writers()

        def after(name: str) -> set[str]:
            if self._writes(name):
                return set()
            # A router may choose by whether it has been written, unless it cannot have been.
            is_free = name not in self._after_writing and name not in self._writers
            is_free &= name not in flow.leads_anywhere and not self._is_probed_after(name)
            return (flow.after(name) if is_free else {*flow.always[name]}) - beside

        return reached([START], after)

    def _writes(self, name: str) -> bool:
        """Whether the node may write the key on each of its ways to return."""
        steps = [node.step for node in self._flow.nodes.get(name, [])]
        ways = [way for step in steps for way in step.exits]
        if len(steps) > 1 or not ways:
            return name in self._writers
        # A way with nothing to write may be one that is never taken.
        meant = [way for way in ways if way.update.writes] or ways
        return all(way.update.may_write(self._key) for way in meant)

    def _is_probed_after(self, name: str) -> bool:
        graph = self._flow.graph
        steps = [each.step for each in graph.routers if each.source.name == name]
        steps += [each.step for each in self._flow.nodes.get(name, [])]
        return any(read.key == self._key for step in steps for read in step.reads)
