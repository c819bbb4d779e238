"""A graph is compiled with no edge from START."""

from typing import TypedDict

from langgraph.graph import END, StateGraph


class Note(TypedDict):
    text: str


builder = StateGraph(Note)  # E
builder.add_node("shout", lambda state: {"text": state["text"].upper()})
builder.add_edge("shout", END)
print(builder.compile().invoke({"text": "hi"}))  # E
