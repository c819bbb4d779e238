"""create_react_agent is given a keyword that it no longer has."""

from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import HumanMessage
from langgraph.prebuilt import create_react_agent

model = FakeListChatModel(responses=["Hola"])
agent = create_react_agent(model, [], state_modifier="Answer in Spanish.")  # E
print(agent.invoke({"messages": [HumanMessage("Hello")]}))
