"""A plain edge leads to one of the nodes that a router or a command chooses between.

The edge is always taken, so that node runs whatever is chosen. The same goes for a router beside a
command: both are obeyed. A plain edge to any other node starts a task on the side, and is fine.

Bad:

    from typing import TypedDict

    from langgraph.graph import START, StateGraph

    class State(TypedDict):
        text: str

    def choose(state):
        return "web" if "today" in state["text"] else "archive"

    builder = StateGraph(State)
    builder.add_node("web", lambda state: {})
    builder.add_node("archive", lambda state: {"text": "Old news"})
    builder.add_conditional_edges(START, choose)
    builder.add_edge(START, "archive")
    assert builder.compile().invoke({"text": "today"})["text"] == "today"

Good:

    from typing import TypedDict

    from langgraph.graph import START, StateGraph

    class State(TypedDict):
        text: str

    def choose(state):
        return "web" if "today" in state["text"] else "archive"

    builder = StateGraph(State)
    builder.add_node("web", lambda state: {})
    builder.add_node("archive", lambda state: {"text": "Old news"})
    builder.add_conditional_edges(START, choose)
    assert builder.compile().invoke({"text": "today"})["text"] == "today"
"""

from collections import defaultdict
from collections.abc import Iterator

from lcel.mypy.algebra.names import END
from lcel.mypy.facts.flow import choices
from lcel.mypy.facts.records import Graph, Problem, Step, Target


def check(graph: Graph) -> Iterator[Problem]:
    deciders: dict[str | None, list[tuple[Step, list[Target]]]] = defaultdict(list)
    for node in graph.nodes:
        if node.is_sure and (targets := _commanded(node.step)):
            deciders[node.name].append((node.step, targets))
    for router in graph.routers:
        chosen = [*choices(router)]
        if not router.is_sure or router.source.name is None:
            continue
        for step, commanded in deciders[router.source.name][:1]:
            shared = _names(commanded) & _names(chosen)
            if step.exits[0].is_command and shared and len(_names(commanded + chosen)) > 1:
                problem = f"{step.label} chooses by Command, and the router after it is obeyed too"
                yield Problem(router.where, f"{problem}, so two nodes may run; remove one of them")
        deciders[router.source.name].append((router.step, chosen))
    for edge in graph.edges:
        name = edge.target.name
        if not edge.is_sure or len(edge.sources) > 1 or name in (None, END):
            continue
        for step, chosen in deciders[edge.sources[0].name]:
            if _is_overruled(name, chosen):
                problem = (
                    f'this edge is always taken, so "{name}" runs whatever {step.label} chooses'
                )
                yield Problem(edge.where, f"{problem}; remove it")


def _commanded(step: Step) -> list[Target]:
    targets = [target for way in step.exits if way.is_command for target in way.targets]
    is_computed = any(each.name is None for each in targets)
    return [*targets, *step.declared_targets] if is_computed else targets


def _names(targets: list[Target]) -> set[str]:
    return {each.name for each in targets if each.name}


def _is_overruled(name: str | None, chosen: list[Target]) -> bool:
    # A node that is sent a payload would also run once more, on the whole state.
    is_sent = any(each.name == name and each.payload for each in chosen)
    return is_sent or (name in _names(chosen) and len(_names(chosen)) > 1)
