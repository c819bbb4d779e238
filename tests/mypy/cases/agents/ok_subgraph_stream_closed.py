"""A stream with namespaces is closed early. The modes are in a constant."""
from contextlib import closing
from dataclasses import dataclass
from typing import TypedDict
from lcel.graph import START, StateGraph, StreamMode, get_runtime, get_stream_writer


@dataclass
class Deps:
    user: str


class State(TypedDict):
    n: int


def work(state: State) -> State:
    get_stream_writer()({"user": get_runtime(Deps).context.user.upper()})
    return {"n": state["n"] + 1}


inner = StateGraph(State, Deps).add_node(work).add_edge(START, "work").compile()
app = StateGraph(State, Deps).add_node("inner", inner).add_edge(START, "inner").compile()
MODES: list[StreamMode] = ["custom", "updates"]
with closing(app.stream({"n": 1}, stream_mode=MODES, subgraphs=True, context=Deps("a"))) as chunks:
    for path, mode, chunk in chunks:
        print("/".join(path), mode.upper(), chunk)
        break
for path, update in app.stream({"n": 1}, subgraphs=True, context=Deps("a")):
    print(len(path), list(update.keys()))
