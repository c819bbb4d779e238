"""A node returns a text, a number or a message, and not a dict of state keys.

A node returns an update, a `Command` or None. It is a warning if the value may be meant for another
caller of the same function.

Bad:

    from typing import TypedDict

    from langgraph.graph import START, StateGraph

    class State(TypedDict):
        text: str

    def greet(state):
        return f"Hello, {state['text']}"

    builder = StateGraph(State).add_node(greet).add_edge(START, "greet")
    builder.compile().invoke({"text": "Ann"})

Good:

    from typing import TypedDict

    from langgraph.graph import START, StateGraph

    class State(TypedDict):
        text: str

    def greet(state):
        return {"text": f"Hello, {state['text']}"}

    builder = StateGraph(State).add_node(greet).add_edge(START, "greet")
    builder.compile().invoke({"text": "Ann"})
"""

from collections.abc import Iterator

from lcel.mypy.algebra.names import START
from lcel.mypy.facts.flow import Flow
from lcel.mypy.facts.records import Exit, Graph, Node, Problem

RAISES = ("InvalidUpdateError",)
PLAIN = ("text", "number", "message")


def check(graph: Graph) -> Iterator[Problem]:
    if not graph.state.channels:
        return  # A state with no keys may be any value.
    for node in graph.nodes:
        step = node.step
        for way in filter(_is_no_update, step.exits):
            message = f'{step.label} gives "{way.value}", but an update is a dict of state keys'
            yield Problem(way.where, message, step.where, _may_be_for_others(graph, node))


def _may_be_for_others(graph: Graph, node: Node) -> bool:
    """Whether the function has another job: as a router, or in a call by hand."""
    step = node.step
    if any(router.step.label == step.label for router in graph.routers):
        return node.name not in Flow(graph).may_run_from([START])
    return step.given_by_hand is not None and not all(map(_is_no_update, step.exits))


def _is_no_update(way: Exit) -> bool:
    if way.value.kind != "list":
        return way.value.kind in PLAIN
    # A list of commands is fine. A `Send` belongs in a `goto`, or comes from a router.
    is_sent = any(each.payload for each in way.targets)
    return is_sent or way.value.item.kind in (*PLAIN, "dict")
