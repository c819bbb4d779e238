"""A prebuilt ReAct agent's state schema inherits remaining_steps."""

from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import HumanMessage
from langgraph.graph import MessagesState
from langgraph.managed import RemainingSteps
from langgraph.prebuilt import create_react_agent


class Counted(MessagesState):
    remaining_steps: RemainingSteps


class Sales(Counted):
    score: int


agent = create_react_agent(FakeListChatModel(responses=["Hi"]), [], state_schema=Sales)
print(agent.invoke({"messages": [HumanMessage("Hello")], "score": 1}))
