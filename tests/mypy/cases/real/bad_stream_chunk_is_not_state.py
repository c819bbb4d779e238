"""A graph streams updates by node name, but the loop reads a state key from each chunk."""

from langchain_core.messages import AIMessage, HumanMessage
from langgraph.graph import START, MessagesState, StateGraph


def reply(state: MessagesState):
    return {"messages": [AIMessage("Hello")]}


app = StateGraph(MessagesState).add_node(reply).add_edge(START, "reply").compile()
for chunk in app.stream({"messages": [HumanMessage("Hi")]}):  # E
    print(chunk["messages"][-1].text)  # E
