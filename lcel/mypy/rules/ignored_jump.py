"""A hook writes `jump_to`, but does not declare that it may jump.

LangChain adds an edge only for what `can_jump_to` lists, and otherwise goes on as usual.

Bad:

    from langchain.agents import create_agent
    from langchain.agents.middleware import AgentMiddleware
    from langchain_core.language_models import FakeListChatModel

    class Stop(AgentMiddleware):
        def before_model(self, state, runtime):
            return {"jump_to": "end"}

    agent = create_agent(FakeListChatModel(responses=["Hi"]), middleware=[Stop()])
    assert len(agent.invoke({"messages": ["Hello"]})["messages"]) == 1

Good:

    from langchain.agents import create_agent
    from langchain.agents.middleware import AgentMiddleware, hook_config
    from langchain_core.language_models import FakeListChatModel

    class Stop(AgentMiddleware):
        @hook_config(can_jump_to=["end"])
        def before_model(self, state, runtime):
            return {"jump_to": "end"}

    agent = create_agent(FakeListChatModel(responses=["Hi"]), middleware=[Stop()])
    assert len(agent.invoke({"messages": ["Hello"]})["messages"]) == 1
"""

from collections.abc import Iterator

from lcel.mypy.facts.records import Graph, Problem


def check(graph: Graph) -> Iterator[Problem]:
    # What either twin declares holds for both.
    jumping = {
        (each.middleware, name)
        for each in graph.hooks
        if each.can_jump_to != []
        for name in _twins(each.name)
    }
    for hook in graph.hooks:
        if (hook.middleware, hook.name) in jumping or "wrap_" in hook.name:
            continue
        for way in hook.step.exits:
            write = way.update.writes.get("jump_to")
            if write and write.value.kind != "none":
                remedy = "write @hook_config(can_jump_to=[...]) above it"
                message = f'{hook.step.label} writes "jump_to", which is ignored; {remedy}'
                yield Problem(write.where, message, hook.step.where)


def _twins(name: str) -> tuple[str, ...]:
    return name, f"a{name}", name[1:]
