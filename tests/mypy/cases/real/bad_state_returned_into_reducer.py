"""A node returns a copy of the whole state, so a key with an adding reducer doubles."""

import operator
from typing import Annotated, TypedDict

from langchain_core.messages import AnyMessage, HumanMessage
from langgraph.graph import START, StateGraph


class Chat(TypedDict):
    messages: Annotated[list[AnyMessage], operator.add]
    thread: str


def name_thread(state: Chat):
    return {**state, "thread": "t-1"}  # E


app = StateGraph(Chat).add_node(name_thread).add_edge(START, "name_thread").compile()  # E
assert len(app.invoke({"messages": [HumanMessage("Hi")], "thread": ""})["messages"]) == 1
