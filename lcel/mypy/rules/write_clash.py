"""Nodes that run at once each write a key that has no reducer.

A node that returns the whole state writes every key, and so does a subgraph under LangGraph.

Bad:

    from typing import TypedDict

    from langgraph.graph import START, StateGraph

    class State(TypedDict):
        notes: list[str]

    builder = StateGraph(State)
    builder.add_node("web", lambda state: {"notes": ["from the web"]})
    builder.add_node("wiki", lambda state: {"notes": ["from the wiki"]})
    builder.add_edge(START, "web").add_edge(START, "wiki")
    builder.compile().invoke({"notes": []})

Good:

    import operator
    from typing import Annotated, TypedDict

    from langgraph.graph import START, StateGraph

    class State(TypedDict):
        notes: Annotated[list[str], operator.add]

    builder = StateGraph(State)
    builder.add_node("web", lambda state: {"notes": ["from the web"]})
    builder.add_node("wiki", lambda state: {"notes": ["from the wiki"]})
    builder.add_edge(START, "web").add_edge(START, "wiki")
    builder.compile().invoke({"notes": []})
"""

from collections.abc import Iterator

from lcel.mypy.algebra.names import START
from lcel.mypy.facts.flow import Flow
from lcel.mypy.facts.records import Graph, Problem, Reducer, Step, Update, Where

RAISES = ("InvalidUpdateError",)


def check(graph: Graph) -> Iterator[Problem]:
    flow = Flow(graph)
    deferred = {node.name for node in graph.nodes if node.is_deferred}
    pending = [group for name in (START, *flow.nodes) for group in flow.starts_at_once(name)]
    seen = set()
    while pending:
        # A deferred node waits for all the others.
        together = tuple(each for each in pending.pop() if each not in deferred)
        if len(together) > 1 and together not in seen:
            seen.add(together)
            yield from _clashes(flow, together)
            # What follows them by plain edges also runs at once, a superstep later.
            pending.append(sorted({target for each in together for target in flow.always[each]}))


def _clashes(flow: Flow, together: tuple[str, ...]) -> Iterator[Problem]:
    graph = flow.graph
    first_writers: dict[str, str] = {}
    for node in filter(None, map(flow.node, together)):
        for key, where in _surely_written(graph, node.step).items():
            if key not in graph.channels or graph.channels[key].reducer is not Reducer.NONE:
                continue
            if key in first_writers:
                first = first_writers[key]
                who = f'several "{first}"' if first == node.name else f'"{first}" and "{node.name}"'
                remedy = "write it in one place, or give it a reducer with Annotated"
                message = f'{who} run at once, and each writes key "{key}"; {remedy}'
                yield Problem(where, message, node.step.where)
            first_writers.setdefault(key, node.name)


def _surely_written(graph: Graph, step: Step) -> dict[str, Where]:
    """The keys that a node writes however it returns, and where."""
    if step.subgraph:
        # LangGraph takes all of a subgraph's output for a write, and lcel only what is new.
        shared = () if graph.is_lcels else step.subgraph.input.channels
        handed_back = (key for key in _present(graph, step) if key in shared)
        return {key: step.where for key in handed_back if key in step.subgraph.output.channels}
    first, *others = [_written(graph, step, way.update) for way in step.exits] or [{}]
    in_all = set(first).intersection(*others)
    return {key: where for key, where in first.items() if key in in_all}


def _written(graph: Graph, step: Step, update: Update) -> dict[str, Where]:
    whole = _present(graph, step) if update.has_state else []
    found: dict[str, Where] = dict.fromkeys(whole, update.where)
    return found | {key: each.where for key, each in update.writes.items() if each.is_sure}


def _present(graph: Graph, step: Step) -> list[str]:
    """The keys that the state is sure to hold when a step runs."""
    if step.sees is None:
        return [read.key for read in step.reads if read.is_sure and read.how == "index"]
    if not step.sees.is_indexed:
        return []  # Only the fields that were set count as written.
    inputs = [run.given.update for run in graph.runs if run.given and run.given.update.writes]
    given = {key for each in inputs for key in each.writes}
    read = {each.key for other in graph.steps for each in other.reads if each.how == "index"}
    # A key that some step needs must be there, unless it is this step that brings it.
    unwritten = read - {key for way in step.exits for key in way.update.writes}
    return [key for key in step.sees.channels if key in given or key in unwritten]
