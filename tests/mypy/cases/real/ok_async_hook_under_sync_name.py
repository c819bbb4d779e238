"""A decorator makes the async hook from an async function with the sync hook's name."""

import asyncio

from langchain.agents import create_agent
from langchain.agents.middleware import before_model
from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import HumanMessage


@before_model
async def before_agent(state, runtime):
    return {"messages": [HumanMessage("Context: none")]}


agent = create_agent(FakeListChatModel(responses=["Hi"]), middleware=[before_agent])
print(asyncio.run(agent.ainvoke({"messages": [HumanMessage("Hello")]})))
