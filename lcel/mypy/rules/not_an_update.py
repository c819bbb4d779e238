"""A node returns a text, a number or a message, and not a dict of state keys.

A node returns an update, a `Command` or None.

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

from lcel.mypy.facts.records import Exit, Graph, Problem

RAISES = ("InvalidUpdateError",)
PLAIN = ("text", "number", "message")


def check(graph: Graph) -> Iterator[Problem]:
    if not graph.state.channels:
        return  # A state with no keys may be any value.
    for node in graph.nodes:
        for way in node.step.exits:
            if _is_no_update(way):
                problem = f'gives "{way.value}", but an update is a dict of state keys'
                yield Problem(way.where, f"{node.step.label} {problem}", node.step.where)


def _is_no_update(way: Exit) -> bool:
    if way.value.kind != "list":
        return way.value.kind in PLAIN
    # A list of commands is fine. A `Send` belongs in a `goto`, or comes from a router.
    is_sent = any(each.payload for each in way.targets)
    return is_sent or way.value.item.kind in (*PLAIN, "dict")
