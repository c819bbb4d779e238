"""A refusal is read as a true bool."""
from typing import TypedDict
from lcel import RunnableConfig
from lcel.graph import START, Command, InMemorySaver, StateGraph, interrupt


class State(TypedDict):
    paid: bool


def confirm(question: str) -> bool:
    return bool(interrupt(question, bool))  # E


def pay(state: State) -> State:
    return {"paid": confirm("Pay?")}


app = StateGraph(State).add_node(pay).add_edge(START, "pay").compile(InMemorySaver())
config: RunnableConfig = {"configurable": {"thread_id": "a"}}
app.invoke({"paid": False}, config)
no = Command(resume={"approved": False})  # E
app.invoke(no, config)  # E
