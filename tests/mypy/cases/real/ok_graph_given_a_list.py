"""A graph whose state is a list is streamed a list of messages."""

from typing import Annotated, Any

from langchain_core.messages import AIMessage, HumanMessage
from langgraph.graph import START, StateGraph, add_messages


def write(state):
    return [AIMessage("An essay")]


Transcript: Any = Annotated[list, add_messages]
app = StateGraph(Transcript).add_node(write).add_edge(START, "write").compile()
for event in app.stream([HumanMessage("Write on foxes")]):
    print(event)
