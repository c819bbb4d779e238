"""A key is read from the state of a thread that no call has made.

The `values` of such a thread are `{}`. Nothing is said of a checkpointer that outlives the process,
or of a graph that other code may have run.

Bad:

    from typing import TypedDict

    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.graph import START, StateGraph

    class State(TypedDict):
        text: str

    builder = StateGraph(State).add_node("echo", lambda state: state).add_edge(START, "echo")
    graph = builder.compile(checkpointer=InMemorySaver())
    graph.invoke({"text": "Hi"}, {"configurable": {"thread_id": "1"}})
    print(graph.get_state({"configurable": {"thread_id": "2"}}).values["text"])

Good:

    from typing import TypedDict

    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.graph import START, StateGraph

    class State(TypedDict):
        text: str

    builder = StateGraph(State).add_node("echo", lambda state: state).add_edge(START, "echo")
    graph = builder.compile(checkpointer=InMemorySaver())
    graph.invoke({"text": "Hi"}, {"configurable": {"thread_id": "1"}})
    print(graph.get_state({"configurable": {"thread_id": "2"}}).values.get("text"))
"""

from collections.abc import Iterator

from lcel.mypy.facts.records import Graph, Invocation, Problem

RAISES = ("KeyError",)


def check(graph: Graph) -> Iterator[Problem]:
    making = [run for run in graph.runs if "get_state" not in run.method]
    for run in graph.runs:
        saver = str(run.compilation.checkpointer) if run.compilation else ""
        if run.blind_read is None or not run.is_outermost or not saver.endswith("MemorySaver"):
            continue
        if run.threads and not any(_may_make(other, run.threads) for other in making):
            problem = 'has not run on this thread, so its values are empty; test "values" first'
            yield Problem(run.blind_read, f"{run.label} {problem}", run.where)


def _may_make(run: Invocation, threads: frozenset[str]) -> bool:
    return not run.threads or bool(run.threads & threads)
