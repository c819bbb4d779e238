"""A step assigns a key of the state in place, and that never reaches the graph.

A step is given a copy of the state. Only what a node returns is written, and a router writes
nothing. It is an error if the key is read anywhere else, or is counted up, and otherwise a warning.

Bad:

    from typing import TypedDict

    from langgraph.graph import END, START, StateGraph

    class State(TypedDict):
        tries: int

    def again(state):
        state["tries"] += 1
        return END if state["tries"] >= 3 else "work"

    builder = StateGraph(State).add_node("work", lambda state: {})
    builder.add_edge(START, "work").add_conditional_edges("work", again)
    builder.compile().invoke({"tries": 0}, {"recursion_limit": 10})

Good:

    from typing import TypedDict

    from langgraph.graph import END, START, StateGraph

    class State(TypedDict):
        tries: int

    def again(state):
        return END if state["tries"] >= 3 else "work"

    builder = StateGraph(State).add_node("work", lambda state: {"tries": state["tries"] + 1})
    builder.add_edge(START, "work").add_conditional_edges("work", again)
    builder.compile().invoke({"tries": 0}, {"recursion_limit": 10})
"""

from collections.abc import Iterator

from lcel.mypy.facts.flow import Flow
from lcel.mypy.facts.records import Graph, Problem, Step, Write


def check(graph: Graph) -> Iterator[Problem]:
    for router in graph.routers:
        for write in _assigned(graph, router.step):
            yield _problem(graph, router.step, write, "a router cannot write; do so in a node")
    for node in graph.nodes:
        step = node.step
        for write in _assigned(graph, step):
            is_returned = any(way.update.has_state for way in step.exits)
            if not is_returned and not step.may_write(write.key):
                yield _problem(graph, step, write, "it does not return it")


def _assigned(graph: Graph, step: Step) -> list[Write]:
    if step.effects is None or step.sees is None:
        return []
    writes = step.effects.sets.writes.values()
    # A default is set for the step's own use.
    return [each for each in writes if each.key in graph.channels and not each.is_a_default]


def _problem(graph: Graph, step: Step, write: Write, why: str) -> Problem:
    others = (each for each in graph.steps if each.where is not step.where)
    is_read = any(read.key == write.key for other in others for read in other.reads)
    message = f'{step.label} sets key "{write.key}" in place, which is lost, since {why}'
    is_wanted = (is_read or write.repeats_key) and not _is_scratch(graph, step, write.key)
    return Problem(write.where, message, step.where, is_warning=not is_wanted)


def _is_scratch(graph: Graph, step: Step, key: str) -> bool:
    """Whether the last node sets a key only to read it again itself."""
    names = [node.name for node in graph.nodes if node.step is step]
    flow = Flow(graph)
    is_last = bool(names) and not any(map(flow.after, names))
    return is_last and any(read.key == key and read.is_guarded for read in step.reads)
