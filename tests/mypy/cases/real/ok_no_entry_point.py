"""A graph's only way in is a router from START."""

from typing import TypedDict

from langgraph.graph import END, StateGraph


class Note(TypedDict):
    text: str


builder = StateGraph(Note)
builder.add_node("shout", lambda state: {"text": state["text"].upper()})
builder.add_edge("shout", END)
builder.add_conditional_edges("__start__", lambda state: "shout" if state["text"] else END)
print(builder.compile().invoke({"text": "hi"}))
