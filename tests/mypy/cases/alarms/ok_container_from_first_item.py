"""A list begins with a dict message and is extended with the state's message objects."""

from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import HumanMessage
from langgraph.graph import START, MessagesState, StateGraph


class Chat(MessagesState):
    turns: int


def talk(state: Chat):
    messages = []
    messages.append({"role": "system", "content": "Be brief."})
    messages.extend(state["messages"])
    return {"messages": [FakeListChatModel(responses=["Hi"]).invoke(messages)]}


app = StateGraph(Chat).add_node(talk).add_edge(START, "talk").compile()
print(app.invoke({"messages": [HumanMessage("Hello")], "turns": 0}))
