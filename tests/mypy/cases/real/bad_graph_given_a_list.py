"""A graph whose state is a dict is streamed a list of messages."""

from langchain_core.messages import AIMessage, HumanMessage
from langgraph.graph import START, MessagesState, StateGraph


def write(state: MessagesState):
    return {"messages": [AIMessage("An essay")]}


app = StateGraph(MessagesState).add_node(write).add_edge(START, "write").compile()
for event in app.stream([HumanMessage("Write on foxes")]):  # E
    print(event)
