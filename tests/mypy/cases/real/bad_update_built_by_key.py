"""A node builds its update key by key, and one key is not in the state."""

from typing import Any, TypedDict

from langgraph.graph import START, StateGraph


class Draft(TypedDict, total=False):
    text: str
    checked: bool


def guard(state: Draft):
    update: dict[str, Any] = {"checked": True}
    update["attempts"] = 1  # E
    return update  # E


app = StateGraph(Draft).add_node(guard).add_edge(START, "guard").compile()  # E
assert "attempts" in app.invoke({"text": "fine"})
