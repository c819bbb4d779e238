"""A node is added by using add_node as a decorator."""

from typing import TypedDict

from langgraph.graph import START, StateGraph


class Form(TypedDict):
    text: str


builder = StateGraph(Form)
builder.add_node("read", lambda state: {})


@builder.add_node
def stamp(state: Form):
    return {"text": state["text"] + " (seen)"}


builder.add_edge(START, "read")
builder.add_edge("read", "stamp")
print(builder.compile().invoke({"text": "Hi"}))
