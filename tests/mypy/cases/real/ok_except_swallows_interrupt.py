"""A broad except round interrupt() lets LangGraph's own signals through first."""

from typing import TypedDict

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.errors import GraphBubbleUp
from langgraph.graph import START, StateGraph
from langgraph.types import interrupt


class Refund(TypedDict, total=False):
    answer: str


def confirm(state: Refund):
    try:
        return {"answer": interrupt("Refund?")}
    except GraphBubbleUp:
        raise
    except Exception:
        return {"answer": "failed"}


app = StateGraph(Refund).add_node(confirm).add_edge(START, "confirm").compile(InMemorySaver())
assert "__interrupt__" in app.invoke({}, {"configurable": {"thread_id": "1"}})
