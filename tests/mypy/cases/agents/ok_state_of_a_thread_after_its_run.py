"""A thread's state is read after a run, with no guard."""
from typing import TypedDict
from lcel import RunnableConfig
from lcel.graph import START, InMemorySaver, StateGraph


class State(TypedDict):
    count: int


def bump(state: State) -> State:
    return {"count": state["count"] + 1}


app = StateGraph(State).add_node(bump).add_edge(START, "bump").compile(InMemorySaver())
config: RunnableConfig = {"configurable": {"thread_id": "a"}}
for values in app.stream({"count": 1}, config, stream_mode="values", durability="sync"):
    print(values["count"] + 1)
snapshot = app.get_state(config)
print(snapshot.values.get("count", 0) + 1)
if snapshot.values:
    print(snapshot.values["count"] + 1)
for past in app.get_state_history(config, limit=1):
    print(past.values["count"], past.next)
