"""A node returns a copy of the whole state, and add_messages merges by id."""

from typing import Annotated, TypedDict

from langchain_core.messages import AnyMessage, HumanMessage
from langgraph.graph import START, StateGraph, add_messages


class Chat(TypedDict):
    messages: Annotated[list[AnyMessage], add_messages]
    thread: str


def name_thread(state: Chat):
    return {**state, "thread": "t-1"}


app = StateGraph(Chat).add_node(name_thread).add_edge(START, "name_thread").compile()
assert len(app.invoke({"messages": [HumanMessage("Hi")], "thread": ""})["messages"]) == 1
