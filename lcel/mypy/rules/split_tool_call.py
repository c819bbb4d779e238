"""An `after_model` hook adds a message between a tool call and its result.

A model's server refuses such a chat. Add the message in `before_model`, which runs after the tools.

Bad:

    from langchain.agents import create_agent
    from langchain.agents.middleware import AgentMiddleware
    from langchain_core.language_models import FakeMessagesListChatModel
    from langchain_core.messages import AIMessage, HumanMessage
    from langchain_core.tools import tool

    class Scripted(FakeMessagesListChatModel):
        def bind_tools(self, tools, **kwargs):
            return self

    @tool
    def ping() -> str:
        "Ping."
        return "pong"

    class Warn(AgentMiddleware):
        def after_model(self, state, runtime):
            return {"messages": [HumanMessage("Do not repeat yourself.")]}

    call = AIMessage("", tool_calls=[{"name": "ping", "args": {}, "id": "1"}])
    model = Scripted(responses=[call, AIMessage("It is up.")])
    agent = create_agent(model, [ping], middleware=[Warn()])
    chat = agent.invoke({"messages": ["Up?"]})["messages"]
    assert chat[chat.index(call) + 1].type == "tool"

Good:

    from langchain.agents import create_agent
    from langchain.agents.middleware import AgentMiddleware
    from langchain_core.language_models import FakeMessagesListChatModel
    from langchain_core.messages import AIMessage, HumanMessage
    from langchain_core.tools import tool

    class Scripted(FakeMessagesListChatModel):
        def bind_tools(self, tools, **kwargs):
            return self

    @tool
    def ping() -> str:
        "Ping."
        return "pong"

    class Warn(AgentMiddleware):
        def before_model(self, state, runtime):
            return {"messages": [HumanMessage("Do not repeat yourself.")]}

    call = AIMessage("", tool_calls=[{"name": "ping", "args": {}, "id": "1"}])
    model = Scripted(responses=[call, AIMessage("It is up.")])
    agent = create_agent(model, [ping], middleware=[Warn()])
    chat = agent.invoke({"messages": ["Up?"]})["messages"]
    assert chat[chat.index(call) + 1].type == "tool"
"""

from collections.abc import Iterator

from lcel.mypy.facts.records import Graph, Problem


def check(graph: Graph) -> Iterator[Problem]:
    agent = graph.agent
    if agent is None or (agent.maker and not any(node.name == "tools" for node in graph.nodes)):
        return
    for hook in agent.hooks:
        if not hook.name.endswith("after_model"):
            continue
        for way in hook.step.exits:
            write = way.update.writes.get("messages")
            if write is None or way.update.may_write("jump_to"):
                continue
            if way.where in hook.after_a_final_reply:
                continue
            if str(write.value.item) in ("HumanMessage", "SystemMessage"):
                problem = "adds a message that may come between a tool call and its result"
                message = f"{hook.step.label} {problem}; add it in before_model"
                yield Problem(write.where, message, hook.step.where)
