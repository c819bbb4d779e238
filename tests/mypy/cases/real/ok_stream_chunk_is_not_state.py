"""A graph streams updates, and its node has the name of a state key."""

from langchain_core.messages import AIMessage, HumanMessage
from langgraph.graph import START, MessagesState, StateGraph


def reply(state: MessagesState):
    return {"messages": [AIMessage("Hello")]}


app = StateGraph(MessagesState).add_node("messages", reply).add_edge(START, "messages").compile()
for chunk in app.stream({"messages": [HumanMessage("Hi")]}):
    print(chunk["messages"]["messages"][-1].text)
