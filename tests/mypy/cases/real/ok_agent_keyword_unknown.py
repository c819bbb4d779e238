"""A function of the project takes the old keyword and passes on the new one."""

from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import HumanMessage
from langgraph.prebuilt import create_react_agent

model = FakeListChatModel(responses=["Hola"])


def make_agent(llm, tools, state_modifier):
    return create_react_agent(llm, tools, prompt=state_modifier)


agent = make_agent(model, [], state_modifier="Answer in Spanish.")
print(agent.invoke({"messages": [HumanMessage("Hello")]}))
