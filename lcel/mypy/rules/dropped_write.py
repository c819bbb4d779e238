"""A node, a command or an input writes a key that the state does not declare.

LangGraph drops it in silence, and lcel raises. It is an error if the key is wanted: something reads
it, or it is a near miss of a declared key, or it stands in for one that is read and never written.
Otherwise it is a warning.

Bad:

    from typing import TypedDict

    from langgraph.graph import START, StateGraph

    class State(TypedDict, total=False):
        topic: str
        draft: str

    def write(state):
        return {"darft": f"On {state['topic']}"}

    builder = StateGraph(State).add_node(write).add_edge(START, "write")
    assert "draft" in builder.compile().invoke({"topic": "tides"})

Good:

    from typing import TypedDict

    from langgraph.graph import START, StateGraph

    class State(TypedDict, total=False):
        topic: str
        draft: str

    def write(state):
        return {"draft": f"On {state['topic']}"}

    builder = StateGraph(State).add_node(write).add_edge(START, "write")
    assert "draft" in builder.compile().invoke({"topic": "tides"})
"""

from collections.abc import Collection, Iterator

from lcel.mypy.algebra.phrases import is_a_near_miss, lacking
from lcel.mypy.facts.records import Graph, Invocation, Problem, Step, Update
from lcel.mypy.facts.slips import meant_by

IS_A_TYPE_ERROR = True
RAISES = ("InvalidUpdateError",)


def check(graph: Graph) -> Iterator[Problem]:
    if not graph.has_all_keys:
        return
    for node in graph.nodes:
        for way in node.step.exits:
            yield from _of_node(graph, node.name, node.step, way.update)
    for run in graph.runs:
        if run.given:
            yield from _of_run(graph, run, run.given.update)


def _of_node(graph: Graph, name: str, step: Step, update: Update) -> Iterator[Problem]:
    for key, write in update.writes.items():
        if key in graph.channels or key.startswith("__") or _is_for_its_router(graph, name, key):
            continue
        is_wanted = _is_read(graph, step, key) or _misspells_a_key(key, update, graph.channels)
        is_wanted |= bool(meant_by(graph, update, key))
        have = lacking(key, graph.channels)
        message = f'{step.label} writes key "{key}", but the state has {have}'
        yield Problem(write.where, message, step.where, not (is_wanted or graph.is_lcels))


def _of_run(graph: Graph, run: Invocation, update: Update) -> Iterator[Problem]:
    is_an_input = "update" not in run.method and not (run.given and run.given.is_command)
    taken = graph.input.channels if is_an_input else graph.channels
    is_all_lost = not update.is_open and not any(key in taken for key in update.writes)
    for key, write in update.writes.items():
        if key in taken:
            continue
        holder = "its input schema" if key in graph.channels else "the state"
        writer = "the input" if is_an_input else "the update"
        message = f'{writer} writes key "{key}", but {holder} has {lacking(key, taken)}'
        is_read = graph.is_read_by_a_step(key)
        is_wanted = is_all_lost or is_read or _misspells_a_key(key, update, taken)
        yield Problem(write.where, message, run.where, not (is_wanted or graph.is_lcels))


def _is_read(graph: Graph, writer: Step, key: str) -> bool:
    """Whoever calls a node by hand gets all that it returns, so a caller's read shows no loss."""
    return graph.is_read(key) if writer.given_by_hand is None else graph.is_read_by_a_step(key)


def _misspells_a_key(key: str, update: Update, declared: Collection[str]) -> bool:
    """A key that the update writes as well cannot be the one that was meant."""
    left_out = [each for each in declared if each not in update.writes]
    return is_a_near_miss(key, left_out)


def _is_for_its_router(graph: Graph, name: str, key: str) -> bool:
    """A router with no annotation is shown all that its node returned."""
    routers = (each.step for each in graph.routers if each.source.name == name)
    return any(read.key == key for step in routers if not step.picks_keys for read in step.reads)
