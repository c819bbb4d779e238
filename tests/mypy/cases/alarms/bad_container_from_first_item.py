"""A list of messages is extended with a state key that is a number."""

from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import HumanMessage
from langgraph.graph import START, MessagesState, StateGraph


class Chat(MessagesState):
    turns: int


def talk(state: Chat):
    messages = []
    messages.append({"role": "system", "content": "Be brief."})
    messages.extend(state["turns"])  # E
    return {"messages": [FakeListChatModel(responses=["Hi"]).invoke(messages)]}


app = StateGraph(Chat).add_node(talk).add_edge(START, "talk").compile()
print(app.invoke({"messages": [HumanMessage("Hello")], "turns": 0}))
