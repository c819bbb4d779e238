"""A static method makes a node that writes a key which the state lacks."""

from collections.abc import Callable
from typing import Any, TypedDict

from langgraph.graph import START, StateGraph


class Plan(TypedDict, total=False):
    text: str


class Setup:
    @staticmethod
    def make_guard() -> Callable[[Any], dict[str, Any]]:
        def guard(state: Plan) -> dict[str, Any]:
            if "?" in state["text"]:
                return {"status": "again"}  # E
            return {"status": "fine"}  # E

        return guard

    def build(self):
        flow = StateGraph(Plan)
        flow.add_node("guard", self.make_guard())  # E
        flow.add_edge(START, "guard")
        return flow.compile()


assert list(Setup().build().stream({"text": "Buy"})) == [{"guard": {"status": "fine"}}]
