"""A graph that has no checkpointer is asked to resume, or for the state of a thread.

Without a checkpointer, a graph keeps nothing from one call to the next, whatever `thread_id` it is
given. That is only a warning where no thread is run twice.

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

from lcel.mypy.facts.records import Graph, Invocation, Problem

RAISES = ("ValueError", "RuntimeError")


def check(graph: Graph) -> Iterator[Problem]:
    maker = graph.agent.maker if graph.agent else "compile"
    remedy = f"write {maker}(checkpointer=InMemorySaver())"
    for run in graph.runs:
        is_unsaved = run.compilation and run.compilation.has_checkpointer is False
        if is_unsaved and run.resumes and run.is_outermost:
            problem = f"has no checkpointer, so it keeps no thread; {remedy}"
            yield Problem(run.where, f"{run.label} {problem}")
        elif is_unsaved and run.is_outermost and _expects_memory(graph, run):
            problem = 'is given a "thread_id", but has no checkpointer, so it forgets each chat'
            message = f"{run.label} {problem}; {remedy}"
            yield Problem(run.where, message, is_warning=_is_the_only_turn(graph, run))


def _is_the_only_turn(graph: Graph, run: Invocation) -> bool:
    others = (each.threads for each in graph.runs if each is not run)
    are_apart = all(run.threads and each and not each & run.threads for each in others)
    return are_apart and not run.may_come_back


def _expects_memory(graph: Graph, run: Invocation) -> bool:
    """Whether a call names a thread, and gives only the next message of its chat."""
    if "thread_id" not in (run.settings or ()) or "thread_id" in graph.keys_read:
        return False
    write = run.given.update.writes.get("messages") if run.given else None
    return write is not None and (write.is_spelt_out or write.value.kind in ("text", "message"))
