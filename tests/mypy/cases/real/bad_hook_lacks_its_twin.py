"""A middleware has only an async hook, and the agent is called synchronously."""

from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware
from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import HumanMessage


class Title(AgentMiddleware):
    async def aafter_model(self, state, runtime):  # E
        print("title:", state["messages"][0].text)


agent = create_agent(FakeListChatModel(responses=["Hi"]), middleware=[Title()])  # E
print(agent.invoke({"messages": [HumanMessage("Hello")]}))  # E
