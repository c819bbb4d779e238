"""The answer is a bool."""
from typing import TypedDict
from lcel import RunnableConfig
from lcel.graph import START, Command, InMemorySaver, StateGraph, interrupt


class State(TypedDict):
    paid: bool


def ask(state: State) -> State:
    return {"paid": interrupt("Pay?", bool)["approved"]}  # E


app = StateGraph(State).add_node(ask).add_edge(START, "ask").compile(InMemorySaver())
config: RunnableConfig = {"configurable": {"thread_id": "a"}}
app.invoke({"paid": False}, config)
app.invoke(Command(resume=True), config)
