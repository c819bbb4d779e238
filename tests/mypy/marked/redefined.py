from typing import TypedDict

from langgraph.graph import START, StateGraph


class State(TypedDict):
    topic: str


def step(state: State):
    return {"topic": state["topic"]}


builder = StateGraph(State)
builder.add_node(step)
builder.add_edge(START, "step")
builder.compile()


class State(TypedDict):
    joke: str


def step(state: State):
    return {"joke": state["joke"] + state["topic"]}  # error: unknown-key


builder = StateGraph(State)
builder.add_node(step)
builder.add_edge(START, "step")
builder.compile()
