"""One question takes a model, another a choice. Each is answered as JSON."""
from typing import Literal, TypedDict
from pydantic import BaseModel
from lcel import RunnableConfig
from lcel.graph import START, Command, InMemorySaver, StateGraph, interrupt


class Review(BaseModel):
    approved: bool
    note: str = ""


class State(TypedDict, total=False):
    note: str
    speed: str


def review(state: State) -> State:
    return {"note": interrupt({"draft": "x"}, Review).note}


def ship(state: State) -> State:
    speed: Literal["fast", "slow"] = interrupt("How?", Literal["fast", "slow"])
    return {"speed": speed}


app = StateGraph(State).add_sequence([review, ship]).add_edge(START, "review").compile(InMemorySaver())
config: RunnableConfig = {"configurable": {"thread_id": "a"}}
app.invoke({}, config)
app.invoke(Command(resume={"approved": True}), config)
print(app.get_state(config).interrupts[0].value)
answer = Command(resume="fast")
print(app.invoke(answer, config))
