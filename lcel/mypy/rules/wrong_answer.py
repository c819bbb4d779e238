"""A graph is resumed with an answer that fits none of its questions.

A question's type is the one that `interrupt` is given, or that its result is declared as. Nothing
is said if a question has neither, or if the graph has code that cannot be seen.

Bad:

    from typing import TypedDict

    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.graph import START, StateGraph
    from langgraph.types import Command, interrupt

    class State(TypedDict):
        paid: bool

    def confirm(state: State):
        approved: bool = interrupt("Refund?")
        return {"paid": bool(approved)}

    graph = StateGraph(State).add_node(confirm).add_edge(START, "confirm").compile(InMemorySaver())
    thread = {"configurable": {"thread_id": "1"}}
    graph.invoke({"paid": False}, thread)
    assert not graph.invoke(Command(resume={"approved": False}), thread)["paid"]

Good:

    from typing import TypedDict

    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.graph import START, StateGraph
    from langgraph.types import Command, interrupt

    class State(TypedDict):
        paid: bool

    def confirm(state: State):
        approved: bool = interrupt("Refund?")
        return {"paid": bool(approved)}

    graph = StateGraph(State).add_node(confirm).add_edge(START, "confirm").compile(InMemorySaver())
    thread = {"configurable": {"thread_id": "1"}}
    graph.invoke({"paid": False}, thread)
    assert not graph.invoke(Command(resume=False), thread)["paid"]
"""

from collections.abc import Iterator

from lcel.mypy.facts.records import Graph, Problem


def check(graph: Graph) -> Iterator[Problem]:
    for run in graph.runs:
        if run.answer is None or not (questions := graph.questions()):
            continue
        if not any(question.takes(run.answer) for question in questions):
            wanted = " or ".join(dict.fromkeys(f'"{each.answer}"' for each in questions))
            problem = f'is answered with "{run.answer}", but its questions take {wanted}'
            yield Problem(run.where, f"{run.label} {problem}")
