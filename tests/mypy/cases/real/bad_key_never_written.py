"""A router tests a declared flag that no node and no input ever writes."""

from typing import TypedDict

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, StateGraph


class Chat(TypedDict, total=False):
    text: str
    sorted: bool
    approved: bool
    reply: str


builder = StateGraph(Chat)
builder.add_node("sort", lambda state: {"sorted": True})
builder.add_node("answer", lambda state: {"reply": "On its way"})
builder.add_edge(START, "sort")
builder.add_conditional_edges("sort", lambda s: "answer" if s.get("approved") else END)  # E
app = builder.compile(checkpointer=InMemorySaver())
thread: RunnableConfig = {"configurable": {"thread_id": "1"}}
assert "reply" in app.invoke({"text": "Where is my parcel?"}, thread)
