"""A middleware has only a sync node hook, which an async call can run."""

import asyncio

from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware
from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import HumanMessage


class Title(AgentMiddleware):
    def after_model(self, state, runtime):
        print("title:", state["messages"][0].text)


agent = create_agent(FakeListChatModel(responses=["Hi"]), middleware=[Title()])
print(asyncio.run(agent.ainvoke({"messages": [HumanMessage("Hello")]})))
