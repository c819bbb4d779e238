"""A call gives a keyword that nothing takes, or leaves out one that a step needs.

This covers `bind`, the keys of a config, a call of a graph, and `create_react_agent`. A graph of
LangGraph's ignores a keyword that it does not know, so there only a near miss is reported, or a
key of the config.

Bad:

    from langchain_core.runnables import RunnableLambda

    def cut(text: str, length: int = 80) -> str:
        return text[:length]

    RunnableLambda(cut).bind(lenght=4).invoke("Hello")

Good:

    from langchain_core.runnables import RunnableLambda

    def cut(text: str, length: int = 80) -> str:
        return text[:length]

    RunnableLambda(cut).bind(length=4).invoke("Hello")
"""

from collections.abc import Iterator

from lcel.mypy.algebra.phrases import suggestion
from lcel.mypy.facts.records import Graph, Problem

RAISES = ("TypeError",)
#: `create_react_agent` takes any keyword, only to refuse all but this one.
FORMER = ("config_schema",)
SETTINGS = ("callbacks", "configurable", "recursion_limit", "thread_id")


def check(graph: Graph) -> Iterator[Problem]:
    for run in graph.runs:
        if not run.known_keywords:
            continue  # It takes any.
        for name, where in run.keywords.items():
            near = suggestion(name, run.known_keywords, likeness=0.75)
            if name not in run.known_keywords and (near or graph.is_lcels):
                yield Problem(where, f'a call of {run.label} takes no keyword "{name}"{near}')
            elif name in SETTINGS and name not in run.known_keywords:
                yield Problem(where, f'{run.label} ignores the keyword "{name}"; put it in config')
    agent = graph.agent
    if agent and agent.maker == "create_react_agent" and agent.known_keywords:
        for name, where in agent.keywords.items():
            if name not in (*agent.known_keywords, *FORMER):
                near = suggestion(name, agent.known_keywords)
                yield Problem(where, f'"{agent.maker}" takes no keyword "{name}"{near}')
