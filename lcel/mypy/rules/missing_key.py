"""A step needs a key that it is not given.

A prompt needs each variable of its template. A lambda, an `itemgetter` or a function that takes a
`TypedDict` needs the keys that it reads, and a node needs those of a `Send`. In a
`StateGraph(dict)`, a node has only the keys that the node before it returned.

Bad:

    from langchain_core.prompts import PromptTemplate

    prompt = PromptTemplate.from_template("Write a {mood} slogan for {product}.")
    prompt.invoke({"product": "tea", "tone": "calm"})

Good:

    from langchain_core.prompts import PromptTemplate

    prompt = PromptTemplate.from_template("Write a {mood} slogan for {product}.")
    prompt.invoke({"product": "tea", "mood": "calm"})
"""

from collections.abc import Iterator

from mypy import nodes

from lcel.mypy.algebra.phrases import lacking
from lcel.mypy.facts.flow import Flow
from lcel.mypy.facts.records import Graph, Problem, Read, Step, Target
from lcel.mypy.values import older_chains
from lcel.mypy.values.trace import Trace

RAISES = ("KeyError",)


def check(graph: Graph) -> Iterator[Problem]:
    flow = Flow(graph)
    for step in graph.steps:
        yield from (problem for rule, problem in step.problems if rule == "missing-key")
        for way in step.exits:
            for send in way.targets:
                if node := flow.node(send.name or ""):
                    yield from _lacking_in(send, node.step, step)
    if [each.name for each in graph.schemas] == ["dict"] and not graph.is_lcels:
        yield from _replaced_away(graph, flow)


def check_code(trace: Trace, node: nodes.Node) -> Iterator[Problem]:
    yield from older_chains.missing_keys(trace.checker, node)


def _replaced_away(graph: Graph, flow: Flow) -> Iterator[Problem]:
    """With no keys to merge by, the next node gets what this one returns, and nothing else."""
    for node in graph.nodes:
        updates = [way.update for way in node.step.exits]
        if not updates or any(each.has_state or not each.writes for each in updates):
            continue  # None leaves the state as it is.
        for after in filter(None, map(flow.node, flow.always[node.name])):
            for read in filter(_is_needed, after.step.reads):
                if not node.step.may_write(read.key):
                    cause = f"in a StateGraph(dict), {node.step.label} replaces the whole state"
                    message = f'{after.step.label} needs key "{read.key}", but {cause}'
                    yield Problem(read.where, message, after.step.where)


def _is_needed(read: Read) -> bool:
    return read.how == "index" and read.is_sure and not read.is_guarded


def _lacking_in(send: Target, receiver: Step, sender: Step) -> Iterator[Problem]:
    """A `Send` often gives only a part of what its node declares: the keys that it reads."""
    payload = send.payload
    if payload is None or payload.is_open or payload.has_state:
        return
    for read in filter(_is_needed, receiver.reads):
        if read.key not in payload.writes:
            given = lacking(read.key, payload.writes)
            message = f'{receiver.label} needs key "{read.key}", but the Send gives {given}'
            yield Problem(payload.where, message, sender.where)
