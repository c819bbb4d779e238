"""A step needs a key that it is not given.

A prompt needs each variable of its template. A lambda, an `itemgetter` or a function that takes a
`TypedDict` needs the keys that it reads, and a node needs those of a `Send`.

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

from lcel.mypy.algebra.phrases import lacking
from lcel.mypy.facts.flow import Flow
from lcel.mypy.facts.records import Graph, Problem, Step, Target

RAISES = ("KeyError",)


def check(graph: Graph) -> Iterator[Problem]:
    flow = Flow(graph)
    for step in graph.steps:
        yield from (problem for rule, problem in step.problems if rule == "missing-key")
        for way in step.exits:
            for send in way.targets:
                if node := flow.node(send.name or ""):
                    yield from _lacking_in(send, node.step, step)


def _lacking_in(send: Target, receiver: Step, sender: Step) -> Iterator[Problem]:
    """A `Send` often gives only a part of what its node declares: the keys that it reads."""
    payload = send.payload
    if payload is None or payload.is_open or payload.has_state:
        return
    for read in receiver.reads:
        is_needed = read.how == "index" and read.is_sure and not read.is_guarded
        if is_needed and read.key not in payload.writes:
            given = lacking(read.key, payload.writes)
            message = f'{receiver.label} needs key "{read.key}", but the Send gives {given}'
            yield Problem(payload.where, message, sender.where)
