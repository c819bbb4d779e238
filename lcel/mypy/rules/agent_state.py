"""The `state_schema` of `create_react_agent` lacks a key that the agent needs.

It needs `messages` and `remaining_steps`, and with a `response_format` also `structured_response`.

Bad:

    from langchain_core.language_models import FakeListChatModel
    from langgraph.graph import MessagesState
    from langgraph.prebuilt import create_react_agent

    class State(MessagesState):
        score: int

    create_react_agent(FakeListChatModel(responses=["Hi"]), [], state_schema=State)

Good:

    from langchain_core.language_models import FakeListChatModel
    from langgraph.graph import MessagesState
    from langgraph.prebuilt import create_react_agent

    class State(MessagesState):
        score: int
        remaining_steps: int

    create_react_agent(FakeListChatModel(responses=["Hi"]), [], state_schema=State)
"""

from collections.abc import Iterator

from lcel.mypy.algebra.phrases import listing
from lcel.mypy.facts.records import Graph, Problem

RAISES = ("ValueError",)


def check(graph: Graph) -> Iterator[Problem]:
    agent = graph.agent
    state = graph.state
    if agent is None or agent.maker != "create_react_agent" or "state_schema" not in agent.keywords:
        return
    if state.is_open and state.name != "dict":
        return
    missing = [key for key in ("messages", "remaining_steps") if key not in state.channels]
    if missing:
        message = f'the agent needs {listing(missing)} in its state, which "{state.name}" lacks'
        yield Problem(agent.keywords["state_schema"], message)
