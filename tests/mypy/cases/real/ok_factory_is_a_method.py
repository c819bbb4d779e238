"""A static method makes a node that writes a key of its own schema."""

from collections.abc import Callable
from typing import Any, TypedDict

from langgraph.graph import START, StateGraph


class Plan(TypedDict, total=False):
    text: str


class Guarded(Plan, total=False):
    status: str


class Setup:
    @staticmethod
    def make_guard() -> Callable[[Any], dict[str, Any]]:
        def guard(state: Guarded) -> dict[str, Any]:
            if "?" in state["text"]:
                return {"status": "again"}
            return {"status": "fine"}

        return guard

    def build(self):
        flow = StateGraph(Plan)
        guard: Any = self.make_guard()
        flow.add_node("guard", guard)
        flow.add_edge(START, "guard")
        return flow.compile()


assert list(Setup().build().stream({"text": "Buy"})) == [{"guard": {"status": "fine"}}]
