"""No edge, router or command leads to a node, so it never runs.

An edge has most likely been forgotten. A node may also be kept for later, so this is a warning.

Bad:

    from typing import TypedDict

    from langgraph.graph import START, StateGraph

    class State(TypedDict):
        text: str

    builder = StateGraph(State)
    builder.add_node("write", lambda state: {"text": "A draft"})
    builder.add_node("review", lambda state: {"text": state["text"] + ", reviewed"})
    builder.add_edge(START, "write")
    assert builder.compile().invoke({"text": ""})["text"] == "A draft, reviewed"

Good:

    from typing import TypedDict

    from langgraph.graph import START, StateGraph

    class State(TypedDict):
        text: str

    builder = StateGraph(State)
    builder.add_node("write", lambda state: {"text": "A draft"})
    builder.add_node("review", lambda state: {"text": state["text"] + ", reviewed"})
    builder.add_edge(START, "write")
    builder.add_edge("write", "review")
    assert builder.compile().invoke({"text": ""})["text"] == "A draft, reviewed"
"""

from collections.abc import Iterator

from lcel.mypy.algebra.names import END, GAP, START
from lcel.mypy.facts.flow import Flow
from lcel.mypy.facts.records import Graph, Problem


def check(graph: Graph) -> Iterator[Problem]:
    if graph.agent or any(step.subgraph for step in graph.steps):
        return  # A subgraph's command may lead anywhere in its parent.
    flow = Flow(graph)
    if not flow.after(START) or any(run.names for run in graph.runs):
        return
    led_to = {target for source in (START, *flow.nodes) for target in flow.after(source)}
    led_to |= {
        each.name or GAP for router in graph.routers for each in (router.paths or {}).values()
    }
    if led_to - {*flow.nodes, END}:
        return  # A name is misspelt, which another rule reports.
    for node in graph.nodes:
        if node.is_sure and node.name not in led_to and GAP not in node.name:
            message = f'nothing leads to the node "{node.name}", so it never runs'
            yield Problem(node.where, message, is_warning=True)
