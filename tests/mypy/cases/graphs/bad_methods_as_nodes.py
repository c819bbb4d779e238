from typing import Any, TypedDict

from lcel.graph import START, StateGraph


class State(TypedDict):
    n: int


class Counter:
    def __init__(self, by: int) -> None:
        self.by = by
        graph = StateGraph(State)
        graph.add_node("up", self.up)
        self.app = graph.add_edge(START, "up").compile()

    def up(self, state: State) -> dict[str, Any]:
        return {"m": state["n"] + self.by}  # E


Counter(2).app.invoke({"n": 1})
