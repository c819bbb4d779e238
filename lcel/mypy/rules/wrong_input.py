"""A step or a graph is given a value of a type that it cannot take.

Each step of a pipeline takes what the one before it gives, and the first takes the call's input. A
graph takes a dict of its state's keys, a `Command` or None.

Bad:

    from langchain_core.language_models import FakeListChatModel

    def shout(text: str) -> str:
        return text.upper()

    model = FakeListChatModel(responses=["Hi"])
    chain = model | shout
    chain.invoke("Greet me.")

Good:

    from langchain_core.language_models import FakeListChatModel
    from langchain_core.output_parsers import StrOutputParser

    def shout(text: str) -> str:
        return text.upper()

    model = FakeListChatModel(responses=["Hi"])
    chain = model | StrOutputParser() | shout
    chain.invoke("Greet me.")
"""

from collections.abc import Iterator

from lcel.mypy.facts.records import Graph, Problem

RAISES = ("TypeError", "ValueError", "AttributeError", "InvalidUpdateError", "ValidationError")


def check(graph: Graph) -> Iterator[Problem]:
    for step in graph.steps:
        for rule, found in step.problems:
            if rule in ("wrong-input", "wrong-keyword"):
                yield found
    if not graph.input.channels:
        return  # A state with no keys may be any value.
    for run in graph.runs:
        given = run.given
        if given and given.value.kind in ("text", "number", "message", "list"):
            if "batch" in run.method or "transform" in run.method:
                continue  # These take a list of inputs.
            example = f'{{"{next(iter(graph.input.channels))}": ...}}'
            problem = f'needs a dict of state keys, such as {example}, but is given "{given.value}"'
            yield Problem(given.where, f"{run.label} {problem}")
