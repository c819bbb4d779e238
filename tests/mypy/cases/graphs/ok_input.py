"""The input is a write to the state."""

import operator
from typing import Annotated, TypedDict


from lcel.graph import START, StateGraph


class State(TypedDict):
    n: int
    log: Annotated[list[str], operator.add]


app = StateGraph(State).add_node("idle", lambda state: None).add_edge(START, "idle").compile()
print(list(app.stream({"n": 1}, stream_mode="values")))
