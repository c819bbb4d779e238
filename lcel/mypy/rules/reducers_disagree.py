"""Two schemas of one graph or agent give a key different reducers.

A graph refuses a second reducer, or one for a key that the state declares without. An agent keeps
one declaration of each key, and which one has changed between versions of LangChain. Declare the
key once, and inherit it.

Bad:

    import operator
    from typing import Annotated

    from langchain.agents import AgentState, create_agent
    from langchain.agents.middleware import AgentMiddleware
    from langchain_core.language_models import FakeListChatModel

    class Seen(AgentState):
        seen: Annotated[list[str], operator.add]

    class Viewer(AgentMiddleware):
        state_schema = Seen

        def before_model(self, state, runtime):
            return {"seen": ["b.png"]}

    class State(AgentState):
        seen: list[str]

    model = FakeListChatModel(responses=["Nice"])
    agent = create_agent(model, state_schema=State, middleware=[Viewer()])
    assert agent.invoke({"messages": ["Look"], "seen": ["a.png"]})["seen"] == ["a.png", "b.png"]

Good:

    import operator
    from typing import Annotated

    from langchain.agents import AgentState, create_agent
    from langchain.agents.middleware import AgentMiddleware
    from langchain_core.language_models import FakeListChatModel

    class Seen(AgentState):
        seen: Annotated[list[str], operator.add]

    class Viewer(AgentMiddleware):
        state_schema = Seen

        def before_model(self, state, runtime):
            return {"seen": ["b.png"]}

    class State(Seen):
        user: str

    model = FakeListChatModel(responses=["Nice"])
    agent = create_agent(model, state_schema=State, middleware=[Viewer()])
    assert agent.invoke({"messages": ["Look"], "seen": ["a.png"]})["seen"] == ["a.png", "b.png"]
"""

from collections.abc import Iterator

from lcel.mypy.facts.records import Channel, Graph, Problem, Reducer

RAISES = ("ValueError",)


def check(graph: Graph) -> Iterator[Problem]:
    first: dict[str, tuple[str, Channel]] = {}
    for schema in graph.schemas:
        for key, channel in schema.channels.items():
            owner, earlier = first.setdefault(key, (schema.name, channel))
            if _disagree(earlier, channel, is_an_agent=graph.agent is not None):
                one = f'{_named(earlier)} in "{owner}"'
                other = f'{_named(channel)} in "{schema.name}"'
                yield Problem(graph.where, f'key "{key}" has {one}, but {other}')


def _disagree(earlier: Channel, later: Channel, *, is_an_agent: bool) -> bool:
    # Two lambdas, or two markers, cannot be compared by name.
    for channel in (earlier, later):
        if channel.reducer is not Reducer.NONE and not channel.has_plain_reducer:
            return False
    if is_an_agent and earlier.reducer is Reducer.MESSAGES and later.reducer is not Reducer.NONE:
        return False  # Each middleware inherits that one, and the agent's own state overrides it.
    if later.reducer is Reducer.NONE and not is_an_agent:
        return False  # A second schema may name a key without its reducer.
    return earlier.reducer_name != later.reducer_name


def _named(channel: Channel) -> str:
    name = channel.reducer_name.rpartition(".")[2]
    return f'the reducer "{name}"' if name else "no reducer"
