"""An edge, a path map, a `Send`, a `goto` or a breakpoint names no node.

The same holds for `as_node`, and for the `Literal` in the annotation of a router or a `Command`.
The end of a graph is `END`, and not `"end"`. `add_edge` takes only names: a function that chooses
one goes to `add_conditional_edges`.

Bad:

    from typing import TypedDict

    from langgraph.graph import START, StateGraph

    class State(TypedDict):
        text: str

    builder = StateGraph(State)
    builder.add_node("write", lambda state: {"text": "A draft"})
    builder.add_node("review", lambda state: {"text": state["text"] + ", reviewed"})
    builder.add_edge(START, "write")
    builder.add_edge("write", "reveiw")
    builder.compile()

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
    builder.compile()
"""

import re
from collections.abc import Iterator

from lcel.mypy.algebra.names import END, GAP, START
from lcel.mypy.algebra.phrases import is_a_near_miss, lacking, suggestion
from lcel.mypy.facts.flow import answers, choices, gotos
from lcel.mypy.facts.records import Graph, Problem, Step, Target, Value, Where

RAISES = ("ValueError", "InvalidUpdateError")
ANY_NAME = ".*"
BUILT_IN = (START, END, "*", "__input__", "__copy__", "__interrupt__")


def check(graph: Graph) -> Iterator[Problem]:
    for edge in graph.edges:
        if edge.target.name == START or END in (each.name for each in edge.sources):
            yield Problem(edge.where, "an edge cannot lead to START, nor away from END")
        if given := _in_place_of_a_name(edge.target):
            remedy = "to choose a node, use add_conditional_edges"
            problem = f'an edge leads to the name of one node, not to "{given}"; {remedy}'
            yield Problem(edge.target.where, problem)
    for router in graph.routers:
        for target in (router.paths or {}).values():
            if given := _in_place_of_a_name(target):
                problem = f'a path map leads to the name of one node, not to "{given}"'
                yield Problem(target.where, problem)
    if graph.agent or not graph.nodes:
        return
    names = dict.fromkeys(node.name for node in graph.nodes)
    patterns = [re.escape(name).replace(GAP, ANY_NAME) for name in names if GAP in name]
    forgotten = _never_led_to(graph)
    for who, target, via in _mentions(graph):
        name = target.name
        if name is None or name in BUILT_IN or name in names or GAP in name:
            continue
        if any(re.fullmatch(each, name) for each in patterns if each != ANY_NAME):
            continue
        if graph.obstacle and not suggestion(name, forgotten, likeness=0.85):
            continue
        hint = "; for the end, write END" if name.lower() == "end" else ""
        message = f'{who} "{name}", but the graph has {lacking(name, names)}{hint}'
        yield Problem(target.where, message, via)


def _in_place_of_a_name(target: Target) -> Value | None:
    given = target.given
    return given if given and given.kind in ("code", "list", "dict") else None


def _never_led_to(graph: Graph) -> set[str]:
    """A near miss of one of these was meant for it, even in a graph with nodes that are unseen."""
    led_to = {each.name for router in graph.routers for each in choices(router)}
    if None in led_to:
        return set()  # A computed route may lead to any of them.
    led_to |= {edge.target.name for edge in graph.edges}
    led_to |= {each.name for node in graph.nodes for each in gotos(node.step)}
    named = {node.name for node in graph.nodes if GAP not in node.name}
    return named.difference(led_to)


def _mentions(graph: Graph) -> Iterator[tuple[str, Target, Where | None]]:
    """Each name of a node, after the words for who gives it."""
    for edge in graph.edges:
        yield from (("the edge names", each, None) for each in (*edge.sources, edge.target))
    for router in graph.routers:
        step = router.step
        paths = router.paths
        for target in (router.source, *(paths or {}).values()):
            yield "the edge names", target, router.where
        said = [each for each in answers(router) if each.payload or paths is None]
        if router.is_shared:
            said = [each for each in said if _is_meant_for(graph, each)]
        for target in said if paths else _with_declared(said, step):
            yield f"{step.label} goes to", target, step.where
    for step in (node.step for node in graph.nodes):
        commanded = [target for way in step.exits if way.is_command for target in way.targets]
        for target in _with_declared(commanded, step):
            yield f"{step.label} goes to", target, step.where
    for compilation in graph.compilations:
        yield from (("a breakpoint names", each, None) for each in compilation.breakpoints)
    # With a subgraph's config, `update_state` edits that subgraph's thread.
    subgraphs = filter(None, (node.step.subgraph for node in graph.nodes))
    inner = {("as_node", node.name) for each in subgraphs for node in each.nodes}
    for run in graph.runs:
        for keyword, target in run.names:
            if (keyword, target.name) not in inner:
                yield f'"{keyword}" names', target, None


def _is_meant_for(graph: Graph, answer: Target) -> bool:
    """Of a router that also serves another graph, only a near miss is sure to be."""
    names = [node.name for node in graph.nodes]
    return answer.name in ("end", "END") or is_a_near_miss(answer.name or "", names)


def _with_declared(said: list[Target], step: Step) -> list[Target]:
    names = {each.name for each in said}
    return said + [each for each in step.declared_targets if each.name not in names]
