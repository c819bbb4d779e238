"""A call lacks a `thread_id` or a `session_id` in its config.

A graph with a checkpointer needs a thread, and a chain with a history needs a session. A nested
call inherits its config, so this is reported only at a module's top level, and in functions that
only the top level calls.

Bad:

    from typing import TypedDict

    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.graph import START, StateGraph

    class State(TypedDict):
        text: str

    builder = StateGraph(State).add_node("echo", lambda state: state).add_edge(START, "echo")
    graph = builder.compile(checkpointer=InMemorySaver())
    graph.invoke({"text": "Hi"})

Good:

    from typing import TypedDict

    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.graph import START, StateGraph

    class State(TypedDict):
        text: str

    builder = StateGraph(State).add_node("echo", lambda state: state).add_edge(START, "echo")
    graph = builder.compile(checkpointer=InMemorySaver())
    graph.invoke({"text": "Hi"}, {"configurable": {"thread_id": "1"}})
"""

from collections.abc import Iterator

from lcel.mypy.algebra.phrases import lacks_setting
from lcel.mypy.facts.records import Graph, Problem

RAISES = ("ValueError", "KeyError")


def check(graph: Graph) -> Iterator[Problem]:
    for run in graph.runs:
        is_saved = run.compilation and run.compilation.has_checkpointer
        if not is_saved or not run.is_outermost or run.settings is None:
            continue
        if "thread_id" not in run.settings:
            yield Problem(run.where, lacks_setting(run.label, "thread_id", run.settings))
