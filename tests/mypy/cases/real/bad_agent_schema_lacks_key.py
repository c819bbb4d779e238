"""A prebuilt ReAct agent's state schema lacks remaining_steps."""

from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import HumanMessage
from langgraph.graph import MessagesState
from langgraph.prebuilt import create_react_agent


class Sales(MessagesState):
    score: int


agent = create_react_agent(FakeListChatModel(responses=["Hi"]), [], state_schema=Sales)  # E
print(agent.invoke({"messages": [HumanMessage("Hello")], "score": 1}))
