"""A graph that has no checkpointer is asked to resume, or for the state of a thread.

Without a checkpointer, a graph keeps nothing from one call to the next.

Bad:

    from typing import TypedDict

    from langgraph.graph import START, StateGraph

    class State(TypedDict):
        text: str

    builder = StateGraph(State).add_node("echo", lambda state: state).add_edge(START, "echo")
    graph = builder.compile()
    graph.get_state({"configurable": {"thread_id": "1"}})

Good:

    from typing import TypedDict

    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.graph import START, StateGraph

    class State(TypedDict):
        text: str

    builder = StateGraph(State).add_node("echo", lambda state: state).add_edge(START, "echo")
    graph = builder.compile(checkpointer=InMemorySaver())
    graph.get_state({"configurable": {"thread_id": "1"}})
"""

from collections.abc import Iterator

from lcel.mypy.facts.records import Graph, Problem

RAISES = ("ValueError", "RuntimeError")


def check(graph: Graph) -> Iterator[Problem]:
    for run in graph.runs:
        is_unsaved = run.compilation and run.compilation.has_checkpointer is False
        if is_unsaved and run.resumes and run.is_outermost:
            remedy = "write compile(checkpointer=InMemorySaver())"
            problem = f"has no checkpointer, so it keeps no thread; {remedy}"
            yield Problem(run.where, f"{run.label} {problem}")
