from __future__ import annotations

from typing import Optional

from langchain_core.runnables import RunnableConfig
from langgraph.graph import START, MessagesState, StateGraph


def gets_none(state: MessagesState, config: RunnableConfig | None = None):
    print(config["configurable"])


def gets_one(state: MessagesState, config: Optional[RunnableConfig] = None):
    print(config["configurable"])


builder = StateGraph(MessagesState)
builder.add_node(gets_none)  # error: not-a-step
builder.add_node(gets_one)
builder.add_edge(START, "gets_none").add_edge("gets_none", "gets_one").compile()
