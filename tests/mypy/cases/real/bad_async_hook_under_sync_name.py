"""A middleware defines its sync hook with async def."""

import asyncio

from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware
from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import HumanMessage


class Recall(AgentMiddleware):
    async def before_agent(self, state, runtime):  # E
        return {"messages": [HumanMessage("Context: none")]}


agent = create_agent(FakeListChatModel(responses=["Hi"]), middleware=[Recall()])  # E
print(asyncio.run(agent.ainvoke({"messages": [HumanMessage("Hello")]})))
