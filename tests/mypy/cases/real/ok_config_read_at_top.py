"""A node reads a real top-level key of the config, and its setting from configurable."""

from typing import TypedDict

from langchain_core.runnables import RunnableConfig
from langgraph.graph import START, StateGraph


class Desk(TypedDict, total=False):
    greeting: str


def greet(state: Desk, config: RunnableConfig):
    print(config.get("tags"), config.get("metadata", {}).get("member_id"))
    member = config.get("configurable", {}).get("member_id")
    return {"greeting": f"Hello {member}"}


app = StateGraph(Desk).add_node(greet).add_edge(START, "greet").compile()
assert app.invoke({}, {"configurable": {"member_id": "m7"}})["greeting"] == "Hello m7"
