"""Something that cannot be run on one input stands where a step belongs.

A step is a Runnable, a dict of steps, or a function that takes its input as the first argument. A
node or a router may also take `config`, `runtime`, `store` and `writer`, and nothing else.
LangGraph fills in `config` only if it is annotated as a `RunnableConfig`, or not at all.

Bad:

    from typing import TypedDict

    from langgraph.graph import START, StateGraph

    class State(TypedDict):
        text: str

    def greet(state, greeting):
        return {"text": f"{greeting}, {state['text']}"}

    builder = StateGraph(State).add_node(greet).add_edge(START, "greet")
    builder.compile().invoke({"text": "Ann"})

Good:

    from typing import TypedDict

    from langgraph.graph import START, StateGraph

    class State(TypedDict):
        text: str

    def greet(state, greeting="Hello"):
        return {"text": f"{greeting}, {state['text']}"}

    builder = StateGraph(State).add_node(greet).add_edge(START, "greet")
    builder.compile().invoke({"text": "Ann"})
"""

from collections.abc import Iterator

from lcel.mypy.algebra.phrases import listing
from lcel.mypy.facts.records import Graph, Problem

RAISES = ("TypeError",)


def check(graph: Graph) -> Iterator[Problem]:
    for hook in graph.hooks:
        wanted = ["config"] if hook.step.config_annotation else hook.step.unfilled
        if hook.is_a_node and wanted:
            problem = f'is given "state" and "runtime", and no {listing(wanted)}'
            yield Problem(hook.where, f"{hook.step.label} {problem}", hook.step.where)
    if graph.agent:
        return
    for step in graph.steps:
        yield from (problem for rule, problem in step.problems if rule == "not-a-step")
        if step.unfilled is None:
            yield Problem(step.where, f"{step.label} has no parameter for the state")
        elif step.unfilled:
            problem = f"also needs {listing(step.unfilled)}, which nothing gives"
            yield Problem(step.where, f"{step.label} {problem}; use functools.partial")
        if step.config_annotation and not graph.is_lcels:
            problem = f'gets no config, since that is annotated as "{step.config_annotation}"'
            yield Problem(step.where, f"{step.label} {problem}; write RunnableConfig")
