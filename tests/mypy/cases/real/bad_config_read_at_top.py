"""A node looks for the caller's setting at the top of the config, not under configurable."""

from typing import TypedDict

from langchain_core.runnables import RunnableConfig
from langgraph.graph import START, StateGraph


class Desk(TypedDict, total=False):
    greeting: str


def greet(state: Desk, config: RunnableConfig):
    member = config.get("member_id")  # E
    return {"greeting": f"Hello {member}"}


app = StateGraph(Desk).add_node(greet).add_edge(START, "greet").compile()
assert app.invoke({}, {"configurable": {"member_id": "m7"}})["greeting"] == "Hello m7"
