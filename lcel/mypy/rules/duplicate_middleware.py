"""An agent is given two middleware of one class.

Their nodes would have the same names. Give one a subclass of its own, or another `name`.

Bad:

    from langchain.agents import create_agent
    from langchain.agents.middleware import AgentMiddleware
    from langchain_core.language_models import FakeListChatModel

    class Log(AgentMiddleware):
        def before_model(self, state, runtime):
            print(state["messages"][-1].text)

    agent = create_agent(FakeListChatModel(responses=["Hi"]), middleware=[Log(), Log()])

Good:

    from langchain.agents import create_agent
    from langchain.agents.middleware import AgentMiddleware
    from langchain_core.language_models import FakeListChatModel

    class Log(AgentMiddleware):
        def before_model(self, state, runtime):
            print(state["messages"][-1].text)

    agent = create_agent(FakeListChatModel(responses=["Hi"]), middleware=[Log()])
"""

from collections.abc import Iterator

from lcel.mypy.facts.records import Graph, Problem

RAISES = ("AssertionError",)


def check(graph: Graph) -> Iterator[Problem]:
    if graph.agent is None:
        return
    taken = set()
    for middleware in graph.agent.middleware:
        if middleware.name and middleware.name in taken:
            yield Problem(middleware.where, f'the agent has a "{middleware.name}" already')
        taken.add(middleware.name)
