"""A node builds its update key by key, and a scratch key is taken out again."""

from typing import Any, TypedDict

from langgraph.graph import START, StateGraph


class Draft(TypedDict, total=False):
    text: str
    checked: bool
    attempts: int


def guard(state: Draft):
    update: dict[str, Any] = {"checked": True}
    update["attempts"] = 1
    update["scratch"] = state["text"].split()
    print(update.pop("scratch"))
    return update


app = StateGraph(Draft).add_node(guard).add_edge(START, "guard").compile()
assert "attempts" in app.invoke({"text": "fine"})
