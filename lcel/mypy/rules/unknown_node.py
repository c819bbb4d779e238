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
from lcel.mypy.algebra.phrases import lacking
from lcel.mypy.facts.flow import answers
from lcel.mypy.facts.records import Graph, Problem, Step, Target, Where

RAISES = ("ValueError", "InvalidUpdateError")
BUILT_IN = (START, END, "*", "__input__", "__copy__", "__interrupt__")


def check(graph: Graph) -> Iterator[Problem]:
    for edge in graph.edges:
        if edge.target.name == START or END in (each.name for each in edge.sources):
            yield Problem(edge.where, "an edge cannot lead to START, nor away from END")
        if edge.given and edge.given.kind in ("code", "list", "dict"):
            remedy = "to choose a node, use add_conditional_edges"
            problem = f'an edge leads to the name of one node, not to "{edge.given}"; {remedy}'
            yield Problem(edge.target.where, problem)
    if graph.obstacle or graph.agent or not graph.nodes:
        return
    names = dict.fromkeys(node.name for node in graph.nodes)
    patterns = [re.escape(name).replace(GAP, ".*") for name in names if GAP in name]
    for who, target, via in _mentions(graph):
        name = target.name
        if name is None or name in BUILT_IN or name in names or GAP in name:
            continue
        if not any(re.fullmatch(each, name) for each in patterns):
            hint = "; for the end, write END" if name.lower() == "end" else ""
            message = f'{who} "{name}", but the graph has {lacking(name, names)}{hint}'
            yield Problem(target.where, message, via)


def _mentions(graph: Graph) -> Iterator[tuple[str, Target, Where | None]]:
    """Each name of a node, after the words for who gives it."""
    for edge in graph.edges:
        yield from (("the edge names", each, None) for each in (*edge.sources, edge.target))
    for router in graph.routers:
        step, paths = router.step, router.paths
        for target in (router.source, *(paths or {}).values()):
            yield "the edge names", target, router.where
        said = [each for each in answers(router) if each.payload or paths is None]
        for target in said if paths else _with_declared(said, step):
            yield f"{step.label} goes to", target, step.where
    for step in (node.step for node in graph.nodes):
        commanded = [target for way in step.exits if way.is_command for target in way.targets]
        for target in _with_declared(commanded, step):
            yield f"{step.label} goes to", target, step.where
    for compilation in graph.compilations:
        yield from (("a breakpoint names", each, None) for each in compilation.breakpoints)
    for run in graph.runs:
        yield from ((f'"{keyword}" names', each, None) for keyword, each in run.names)


def _with_declared(said: list[Target], step: Step) -> list[Target]:
    names = {each.name for each in said}
    return said + [each for each in step.declared_targets if each.name not in names]
