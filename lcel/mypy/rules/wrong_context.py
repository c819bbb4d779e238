"""A node does not get the context that it reads.

The call gives none, or one of another class than the graph's `context_schema`, or the node's
`Runtime[...]` names another class, or it reads from `get_runtime()` what that class lacks.

Bad:

    from typing import NamedTuple, TypedDict

    from langgraph.graph import START, StateGraph
    from langgraph.runtime import Runtime

    class Context(NamedTuple):
        user: str

    class State(TypedDict):
        text: str

    def greet(state: State, runtime: Runtime[Context]):
        return {"text": f"Hello, {runtime.context.user}"}

    builder = StateGraph(State, context_schema=Context).add_node(greet).add_edge(START, "greet")
    builder.compile().invoke({"text": ""})

Good:

    from typing import NamedTuple, TypedDict

    from langgraph.graph import START, StateGraph
    from langgraph.runtime import Runtime

    class Context(NamedTuple):
        user: str

    class State(TypedDict):
        text: str

    def greet(state: State, runtime: Runtime[Context]):
        return {"text": f"Hello, {runtime.context.user}"}

    builder = StateGraph(State, context_schema=Context).add_node(greet).add_edge(START, "greet")
    builder.compile().invoke({"text": ""}, context=Context("Ann"))
"""

from collections.abc import Iterator

from lcel.mypy.facts.flow import Flow
from lcel.mypy.facts.records import Graph, Invocation, Problem, Step

RAISES = ("AttributeError", "TypeError")


def check(graph: Graph) -> Iterator[Problem]:
    context = graph.context
    for step in graph.steps:
        if context and step.context and not context.fits(step.context):
            problem = f'needs a context "{step.context}", but the graph\'s is "{context}"'
            yield Problem(step.where, f"{step.label} {problem}")
    for read in graph.lacking_in_context():
        problem = f'reads "{read.name}" from the context, but "{context}" has no such attribute'
        yield Problem(read.where, f"{read.step.label} {problem}", read.step.where)
    for run in graph.runs:
        if run.context is None:
            yield from _left_out(graph, run)
        elif run.context.kind == "dict":
            continue  # The graph makes its class of that.
        elif context and not run.context.fits(context):
            problem = f'needs a context "{context}", not "{run.context}"'
            yield Problem(run.keywords["context"], f"{run.label} {problem}")


def _left_out(graph: Graph, run: Invocation) -> Iterator[Problem]:
    if not run.is_outermost or run.resumes:
        return
    for step in _meant_to_run(graph):
        if step.needs_context:
            problem = "reads the context, but the call gives none; pass context="
            yield Problem(run.where, f"{step.label} {problem}")


def _meant_to_run(graph: Graph) -> list[Step]:
    """The steps that run in each call, and an agent's tools, which its model may call in any."""
    if graph.agent:
        return [*graph.steps, *(each.step for each in graph.hooks if not each.is_a_node)]
    sure = Flow(graph).sure_to_run()
    return [node.step for node in graph.nodes if node.is_sure and node.name in sure]
