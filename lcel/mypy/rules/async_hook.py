"""A middleware's hook is async under its sync name, or the reverse.

An async hook's name starts with an `a`, as in `abefore_model`.

Bad:

    import asyncio

    from langchain.agents import create_agent
    from langchain.agents.middleware import AgentMiddleware
    from langchain_core.language_models import FakeListChatModel
    from langchain_core.messages import SystemMessage

    class Recall(AgentMiddleware):
        async def before_agent(self, state, runtime):
            return {"messages": [SystemMessage("The user likes tea.")]}

    agent = create_agent(FakeListChatModel(responses=["Hi"]), middleware=[Recall()])
    asyncio.run(agent.ainvoke({"messages": ["Hello"]}))

Good:

    import asyncio

    from langchain.agents import create_agent
    from langchain.agents.middleware import AgentMiddleware
    from langchain_core.language_models import FakeListChatModel
    from langchain_core.messages import SystemMessage

    class Recall(AgentMiddleware):
        async def abefore_agent(self, state, runtime):
            return {"messages": [SystemMessage("The user likes tea.")]}

    agent = create_agent(FakeListChatModel(responses=["Hi"]), middleware=[Recall()])
    asyncio.run(agent.ainvoke({"messages": ["Hello"]}))
"""

from collections.abc import Iterator

from lcel.mypy.facts.records import Graph, Problem, Step

SYNC = ("before_", "after_", "wrap_", "dynamic_")


def check(graph: Graph) -> Iterator[Problem]:
    for hook in graph.hooks:
        has_sync_name = hook.name.startswith(SYNC)
        if has_sync_name and hook.step.async_name:
            message = f'{hook.step.label} is async, so it is never awaited; name it "a{hook.name}"'
            yield Problem(hook.where, message, hook.step.where)
        elif not has_sync_name and not hook.step.async_name and _gives_a_value(hook.step):
            message = f'{hook.step.label} is awaited, so it must be an "async def"'
            yield Problem(hook.where, message, hook.step.where)


def _gives_a_value(step: Step) -> bool:
    """Whether it is sure to return something that cannot be awaited."""
    return any(way.value.kind for way in step.exits)
