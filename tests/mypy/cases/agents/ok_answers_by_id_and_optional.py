"""Answers go by id, and one may be text or a dict."""
from typing import NotRequired, TypedDict
from lcel import RunnableConfig
from lcel.graph import START, Command, InMemorySaver, StateGraph, interrupt


class Decision(TypedDict):
    approved: bool
    note: NotRequired[str]


class State(TypedDict):
    log: list[str]


def ask(state: State) -> State:
    decision: Decision = interrupt("Ok?")
    amount = interrupt("How much?", float)
    tags = interrupt("Tags?", list[str])
    return {"log": [str(decision["approved"]), f"{amount:.1f}", *tags]}


app = StateGraph(State).add_node(ask).add_edge(START, "ask").compile(checkpointer=InMemorySaver())
config: RunnableConfig = {"configurable": {"thread_id": "a"}}
app.invoke({"log": []}, config)
app.invoke(Command(resume={"approved": True}), config)
pending = app.get_state(config).interrupts
app.invoke(Command(resume={each.id: 3 for each in pending}), config)
print(app.invoke(Command(resume=["a"]), config)["log"])
print(app.get_state(config).values["log"])
