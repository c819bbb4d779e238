"""Code reads a key that the state, or a result, does not have.

`state["key"]` then raises, and `state.get("key")` always gives its default. A node whose annotation
names a class is shown only that class's keys. What `invoke` gives has the keys of the output
schema. By default a chunk of `stream` is `{node: update}`, and not the state.

Bad:

    from typing import TypedDict

    from langgraph.graph import START, StateGraph

    class State(TypedDict):
        text: str

    builder = StateGraph(State).add_node("write", lambda state: {"text": "A draft"})
    graph = builder.add_edge(START, "write").compile()
    for chunk in graph.stream({"text": ""}):
        print(chunk["text"])

Good:

    from typing import TypedDict

    from langgraph.graph import START, StateGraph

    class State(TypedDict):
        text: str

    builder = StateGraph(State).add_node("write", lambda state: {"text": "A draft"})
    graph = builder.add_edge(START, "write").compile()
    for chunk in graph.stream({"text": ""}, stream_mode="values"):
        print(chunk["text"])
"""

from collections.abc import Iterator

from lcel.mypy.algebra.phrases import lacking
from lcel.mypy.facts.records import Graph, Problem, Read, Schema, Step
from lcel.mypy.values.keys import absent_keys as check_code

__all__ = ["check", "check_code"]
RAISES = ("KeyError",)


def check(graph: Graph) -> Iterator[Problem]:
    for step in graph.steps:
        sees = step.sees
        if sees is None or sees.is_open or not sees.is_indexed:
            continue
        for read in step.reads:
            if read.how != "attribute" and not read.is_guarded and read.key not in sees.channels:
                yield _problem(graph, step, sees, read)


def _problem(graph: Graph, step: Step, sees: Schema, read: Read) -> Problem:
    verb = "needs" if read.how == "index" else "looks for"
    is_hidden = step.picks_keys and read.key in graph.channels
    holder = f'its annotation "{sees.name}"' if is_hidden else "the state"
    have = lacking(read.key, sees.channels)
    message = f'{step.label} {verb} key "{read.key}", but {holder} gives {have}'
    return Problem(read.where, message, step.where, is_warning=read.has_another)
